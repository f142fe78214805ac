/* A library for call_paths.c. */
void call_back(void (*function)(void))
{
    function();
}
