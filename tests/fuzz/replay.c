/* Replaces libFuzzer in an ordinary build: it runs the fuzzer once on each file that it is given. */
#include "tests/fuzz/fuzz.h"

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        g_autofree char *data = NULL;
        size_t size;
        g_autoptr(GError) error = NULL;
        g_file_get_contents(argv[i], &data, &size, &error);
        g_assert_no_error(error);
        LLVMFuzzerTestOneInput((const uint8_t *)data, size);
    }
    return 0;
}
