/* Two functions that compute for a moment, for two_calls.py. */
static volatile int counter;

void first(int rounds)
{
    for (int i = 0; i < rounds; i++)
        counter++;
}

void second(int rounds)
{
    for (int i = 0; i < rounds; i++)
        counter--;
}
