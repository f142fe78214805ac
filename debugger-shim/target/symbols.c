#include "target/symbols.h"

#include "target/binary_parts.h"

struct function {
    uint64_t start;
    uint64_t size;
    const char *name;
};

typedef void symbol_visitor(const char *name, const Elf64_Sym *symbol, void *context);

static void visit_defined_symbols(Elf *elf, symbol_visitor *visit, void *context)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        if (!header || (header->sh_type != SHT_SYMTAB && header->sh_type != SHT_DYNSYM))
            continue;
        const Elf_Data *data = elf_getdata(section, NULL);
        for (size_t i = 0; data && i < data->d_size / sizeof(Elf64_Sym); i++) {
            const Elf64_Sym *symbol = (const Elf64_Sym *)data->d_buf + i;
            if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS ||
                ELF64_ST_TYPE(symbol->st_info) == STT_TLS)
                continue;
            const char *name = elf_strptr(elf, header->sh_link, symbol->st_name);
            if (name && *name)
                visit(name, symbol, context);
        }
    }
}

static void add_name(const char *name, const Elf64_Sym *symbol, void *names)
{
    if (ELF64_ST_BIND(symbol->st_info) != STB_LOCAL || !g_hash_table_contains(names, name))
        g_hash_table_insert(names, (char *)name, (Elf64_Sym *)symbol);
}

static bool find_name(GHashTable **names, Elf *elf, const char *name, uint64_t *ret)
{
    if (!*names) {
        *names = g_hash_table_new(g_str_hash, g_str_equal);
        visit_defined_symbols(elf, add_name, *names);
    }
    const Elf64_Sym *symbol = g_hash_table_lookup(*names, name);
    if (symbol)
        *ret = symbol->st_value;
    return symbol != NULL;
}

bool symbols_find(struct binary *binary, const char *name, uint64_t *ret)
{
    return find_name(&binary->symbols, binary->elf, name, ret);
}

bool symbols_find_stripped(struct binary *binary, const char *name, uint64_t *ret)
{
    Dwarf *dwarf = binary_dwarf(binary);
    if (!dwarf || !find_name(&binary->debug_symbols, dwarf_getelf(dwarf), name, ret))
        return false;
    *ret += binary->dwarf_bias;
    return true;
}

static void add_function(const char *name, const Elf64_Sym *symbol, void *functions)
{
    struct function function = { symbol->st_value, symbol->st_size, name };
    if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && function.size > 0)
        g_array_append_val((GArray *)functions, function);
}

/* Among aliases, lowest for the name that a programmer would have written. */
static size_t obscurity(const char *name)
{
    size_t grade = 2 + strspn(name, "_");
    if (g_ascii_strncasecmp(name, "MPI_", 4) == 0)
        grade = g_ascii_isupper(name[4]) && g_ascii_islower(name[5]) ? 0 : 1;
    return grade << 16 | strlen(name);
}

static int compare_functions(const void *left, const void *right)
{
    const struct function *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    size_t first = obscurity(a->name), second = obscurity(b->name);
    return first == second ? strcmp(a->name, b->name) : first < second ? 1 : -1;
}

const char *symbols_function_at(struct binary *binary, uint64_t address)
{
    if (!binary->functions) {
        binary->functions = g_array_new(FALSE, FALSE, sizeof(struct function));
        visit_defined_symbols(binary->elf, add_function, binary->functions);
        g_array_sort(binary->functions, compare_functions);
    }
    /* The last that starts at or before the address, which is the best of its aliases. */
    const struct function *functions = (const struct function *)binary->functions->data;
    size_t low = 0;
    for (size_t high = binary->functions->len; low < high;) {
        size_t middle = (low + high) / 2;
        if (functions[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && address - functions[low - 1].start < functions[low - 1].size ? functions[low - 1].name
                                                                                   : NULL;
}
