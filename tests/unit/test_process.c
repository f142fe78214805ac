/* The caches of symbols and memory give the same answers as the loader and plain reads of our own process. */
#include "target/memory.h"
#include "target/process.h"
#include "target/symbols.h"
#include "tests/unit/unit.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

static struct binary_cache *cache;
static struct process *self;

static void open_self(void)
{
    cache = binary_cache_new();
    self = process_open(cache, getpid(), NULL);
    ck_assert_ptr_nonnull(self);
}

static void close_self(void)
{
    process_free(self);
    binary_cache_free(cache);
}

START_TEST(symbols_are_where_the_loader_has_them)
{
    static const char *const names[] = { "getpid",      "g_malloc",    "g_array_new",
                                         "elf_version", "dwarf_begin", "_r_debug" };
    uint64_t address;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        ck_assert(process_find_symbol(self, names[i], &address));
        ck_assert_ptr_eq((void *)address, dlsym(RTLD_DEFAULT, names[i]));
    }
    ck_assert(process_find_symbol(self, "add_tests", &address) && address == (uintptr_t)add_tests);
    ck_assert(!process_find_symbol(self, "g_mallod", &address));
}
END_TEST

START_TEST(a_function_has_the_name_that_a_programmer_writes)
{
    struct code_address code = process_code_at(self, (uintptr_t)dlsym(RTLD_DEFAULT, "getpid") + 1);
    ck_assert_str_eq(symbols_function_at(code.binary, code.offset), "getpid");
}
END_TEST

/* The first addresses are found by a scan, and later ones in a sorted table. */
START_TEST(names_are_the_same_after_many_lookups)
{
    enum { COUNT = 400, STEP = 97 };
    struct code_address code = process_code_at(self, (uintptr_t)dlsym(RTLD_DEFAULT, "getpid"));
    int named = 0;
    for (uint64_t offset = code.offset; offset < code.offset + COUNT * STEP; offset += STEP) {
        SCOPED(binary_cache) *fresh = binary_cache_new();
        const char *scanned = symbols_function_at(binary_open(fresh, binary_path(code.binary)), offset);
        ck_assert_pstr_eq(symbols_function_at(code.binary, offset), scanned);
        named += scanned != NULL;
    }
    ck_assert_int_gt(named, COUNT / 10);
}
END_TEST

START_TEST(reading_ahead_stops_at_a_hole_and_goes_on_past_it)
{
    enum { PAGES = 300, HOLE = 5, WORDS_A_PAGE = 4096 / sizeof(uint64_t) };
    uint64_t *words = mmap(NULL, PAGES * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < PAGES * WORDS_A_PAGE; i++)
        words[i] = i;
    mprotect(words + HOLE * WORDS_A_PAGE, 4096, PROT_NONE);
    memory_set_caching(process_memory(self), true);
    for (size_t i = 0; i < PAGES * WORDS_A_PAGE; i += 100) {
        uint64_t word = 0;
        bool read = process_read(self, (uintptr_t)&words[i], &word, sizeof word);
        ck_assert(i / WORDS_A_PAGE == HOLE ? !read : read && word == i);
    }
}
END_TEST

START_TEST(the_cache_is_current_only_while_all_that_was_read_is_unchanged)
{
    enum { PAGES = 300 };
    char *bytes = mmap(NULL, PAGES * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int distance = 1; distance < PAGES; distance++) {
        for (int change = 0; change < 2; change++) {
            memory_set_caching(process_memory(self), true);
            process_read_word(self, (uintptr_t)bytes);
            process_read_word(self, (uintptr_t)bytes + distance * 4096);
            bytes[0] ^= change;
            /* At some distances the second page takes the place of the first, and then it cannot tell. */
            bool is_current = memory_cache_is_current(process_memory(self));
            ck_assert(change ? !is_current : is_current || distance > 100);
        }
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_self, close_self);
    tcase_add_test(tests, symbols_are_where_the_loader_has_them);
    tcase_add_test(tests, a_function_has_the_name_that_a_programmer_writes);
    tcase_add_test(tests, names_are_the_same_after_many_lookups);
    tcase_add_test(tests, the_cache_is_current_only_while_all_that_was_read_is_unchanged);
    tcase_add_test(tests, reading_ahead_stops_at_a_hole_and_goes_on_past_it);
}
