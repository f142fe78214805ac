#include "target/symbols.h"

#include "common/array.h"
#include "target/binary_private.h"

enum { SCANS_WORTH_A_SORT = 64 };

struct function {
    uint64_t start;
    uint64_t size;
    const char *name;
};

typedef void symbol_visitor(const char *name, const Elf64_Sym *symbol, void *context);

static const char *name_if_defined(Elf *elf, const Elf64_Shdr *table, const Elf64_Sym *symbol)
{
    if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS ||
        ELF64_ST_TYPE(symbol->st_info) == STT_TLS)
        return NULL;
    const char *name = elf_strptr(elf, table->sh_link, symbol->st_name);
    return name && *name ? name : NULL;
}

static Elf_Scn *section_of_type(Elf *elf, Elf64_Word type)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        if (header && header->sh_type == type)
            return section;
    }
    return NULL;
}

static void visit_defined_symbols(Elf *elf, Elf64_Word type, symbol_visitor *visit, void *context)
{
    Elf_Scn *section = section_of_type(elf, type);
    const Elf_Data *data = elf_getdata(section, NULL);
    for (size_t i = 0; data && i < data->d_size / sizeof(Elf64_Sym); i++) {
        const Elf64_Sym *symbol = (const Elf64_Sym *)data->d_buf + i;
        const char *name = name_if_defined(elf, elf64_getshdr(section), symbol);
        if (name)
            visit(name, symbol, context);
    }
}

/* The start of .gnu.hash. A Bloom filter follows, then the buckets, then each exported symbol's hash. */
struct export_index {
    uint32_t bucket_count, first_symbol, filter_words, filter_shift;
};

/* The loader's own index spares us making one, for the many libraries that export symbols and keep no others.
 */
static const Elf64_Sym *find_export(const struct binary *binary, const char *name)
{
    const Elf_Data *data = elf_getdata(binary->export_index, NULL),
                   *symbols = elf_getdata(binary->exports, NULL);
    const struct export_index *index = data && symbols && data->d_size >= sizeof *index ? data->d_buf : NULL;
    if (!index)
        return NULL;
    const uint32_t *words = data->d_buf;
    size_t word_count = data->d_size / sizeof *words;
    size_t buckets = (sizeof *index + index->filter_words * sizeof(uint64_t)) / sizeof *words;
    size_t hashes = buckets + index->bucket_count;
    uint32_t hash = elf_gnu_hash(name);
    size_t at = index->bucket_count && hashes <= word_count ? words[buckets + hash % index->bucket_count] : 0;
    for (; at && at >= index->first_symbol && at < symbols->d_size / sizeof(Elf64_Sym) &&
           hashes + at - index->first_symbol < word_count;
         at++) {
        const Elf64_Sym *symbol = (const Elf64_Sym *)symbols->d_buf + at;
        uint32_t its_hash = words[hashes + at - index->first_symbol]; /* the lowest bit ends a bucket */
        if ((its_hash | 1) == (hash | 1) &&
            g_strcmp0(name_if_defined(binary->elf, elf64_getshdr(binary->exports), symbol), name) == 0)
            return symbol;
        if (its_hash & 1)
            break;
    }
    return NULL;
}

static void add_name(const char *name, const Elf64_Sym *symbol, void *names)
{
    if (ELF64_ST_BIND(symbol->st_info) != STB_LOCAL || !g_hash_table_contains(names, name))
        g_hash_table_insert(names, (char *)name, (Elf64_Sym *)symbol);
}

static GHashTable *index_names(Elf *elf, bool with_exports)
{
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
    if (with_exports)
        visit_defined_symbols(elf, SHT_DYNSYM, add_name, names);
    visit_defined_symbols(elf, SHT_SYMTAB, add_name, names);
    return names;
}

bool symbols_find(struct binary *binary, const char *name, uint64_t *ret)
{
    if (!binary->symbols) {
        binary->exports = section_of_type(binary->elf, SHT_DYNSYM);
        binary->export_index = section_of_type(binary->elf, SHT_GNU_HASH);
        binary->symbols = index_names(binary->elf, !binary->export_index);
    }
    const Elf64_Sym *symbol = find_export(binary, name) ?: g_hash_table_lookup(binary->symbols, name);
    if (symbol)
        *ret = symbol->st_value;
    return symbol != NULL;
}

static uint64_t symbol_table_size(Elf *elf)
{
    const Elf64_Shdr *header = elf64_getshdr(section_of_type(elf, SHT_SYMTAB));
    return header ? header->sh_size : 0;
}

bool symbols_find_stripped(struct binary *binary, const char *name, uint64_t *ret)
{
    Dwarf *dwarf = binary_dwarf(binary);
    if (dwarf && !binary->debug_symbols) {
        Elf *elf = dwarf_getelf(dwarf);
        bool has_more = symbol_table_size(elf) != symbol_table_size(binary->elf);
        binary->debug_symbols = index_names(has_more ? elf : NULL, false);
    }
    const Elf64_Sym *symbol = dwarf ? g_hash_table_lookup(binary->debug_symbols, name) : NULL;
    if (symbol)
        *ret = symbol->st_value + binary->dwarf_bias;
    return symbol != NULL;
}

static void add_function(const char *name, const Elf64_Sym *symbol, void *functions)
{
    struct function function = { symbol->st_value, symbol->st_size, name };
    if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && function.size > 0)
        g_array_append_val((GArray *)functions, function);
}

/* Among aliases, lowest for the name that a programmer would have written. */
static size_t alias_priority(const char *name)
{
    size_t priority = 2 + strspn(name, "_");
    if (g_ascii_strncasecmp(name, "MPI_", 4) == 0)
        priority = g_ascii_isupper(name[4]) && g_ascii_islower(name[5]) ? 0 : 1;
    return priority << 16 | strlen(name);
}

static int compare_functions(const void *left, const void *right)
{
    const struct function *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    size_t first = alias_priority(a->name), second = alias_priority(b->name);
    return first == second ? strcmp(a->name, b->name) : first < second ? 1 : -1;
}

/* Both give the last function that starts at or before the address, which is the best of its aliases. */
static const struct function *scan_functions(const GArray *functions, uint64_t address)
{
    const struct function *last = NULL;
    FOR_EACH (const struct function, function, functions)
        if (function->start <= address && (!last || compare_functions(function, last) > 0))
            last = function;
    return last;
}

static const struct function *bisect_functions(const GArray *functions, uint64_t address)
{
    size_t low = 0;
    for (size_t high = functions->len; low < high;) {
        size_t middle = (low + high) / 2;
        if (g_array_index(functions, struct function, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? &g_array_index(functions, struct function, low - 1) : NULL;
}

const char *symbols_function_at(struct binary *binary, uint64_t address)
{
    if (!binary->functions) {
        binary->functions = g_array_new(FALSE, FALSE, sizeof(struct function));
        visit_defined_symbols(binary->elf, SHT_DYNSYM, add_function, binary->functions);
        visit_defined_symbols(binary->elf, SHT_SYMTAB, add_function, binary->functions);
    }
    if (++binary->function_searches == SCANS_WORTH_A_SORT)
        g_array_sort(binary->functions, compare_functions);
    bool sorted = binary->function_searches >= SCANS_WORTH_A_SORT;
    const struct function *function =
        (sorted ? bisect_functions : scan_functions)(binary->functions, address);
    return function && address - function->start < function->size ? function->name : NULL;
}
