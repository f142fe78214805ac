#include "target/symbols.h"

#include "target/binary_private.h"

struct function {
    uint64_t start;
    uint64_t size;
    const char *name;
};

typedef void symbol_visitor(const char *name, const Elf64_Sym *symbol, void *context);

static void visit_if_defined(const char *name, const Elf64_Sym *symbol, symbol_visitor *visit, void *context)
{
    if (name && *name && symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS &&
        ELF64_ST_TYPE(symbol->st_info) != STT_TLS)
        visit(name, symbol, context);
}

/* This reads both of the file's tables with libelf. libdw would take only .symtab if there is one, even when
 * stripping has left just a few symbols in it, and otherwise would fetch debug info for every library. */
static void visit_own_symbols(Elf *elf, bool only_dynamic, symbol_visitor *visit, void *context)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        bool is_table =
            header && (header->sh_type == SHT_DYNSYM || (header->sh_type == SHT_SYMTAB && !only_dynamic));
        Elf_Data *data = is_table ? elf_getdata(section, NULL) : NULL;
        Elf64_Sym symbol;
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++)
            visit_if_defined(elf_strptr(elf, header->sh_link, symbol.st_name), &symbol, visit, context);
    }
}

static void add_name(const char *name, const Elf64_Sym *symbol, void *names)
{
    if (ELF64_ST_BIND(symbol->st_info) != STB_LOCAL || !g_hash_table_contains(names, name))
        g_hash_table_insert(names, (char *)name, (void *)symbol->st_value);
}

bool symbols_find(struct binary *binary, const char *name, uint64_t *ret)
{
    if (!binary->symbols) {
        binary->symbols = g_hash_table_new(g_str_hash, g_str_equal);
        visit_own_symbols(binary->elf, false, add_name, binary->symbols);
    }
    return g_hash_table_lookup_extended(binary->symbols, name, NULL, (void **)ret);
}

bool symbols_find_exported(struct binary *binary, const char *name, uint64_t *ret)
{
    if (!binary->exported_symbols) {
        binary->exported_symbols = g_hash_table_new(g_str_hash, g_str_equal);
        visit_own_symbols(binary->elf, true, add_name, binary->exported_symbols);
    }
    return g_hash_table_lookup_extended(binary->exported_symbols, name, NULL, (void **)ret);
}

bool symbols_find_stripped(struct binary *binary, const char *name, uint64_t *ret)
{
    if (!binary->debug_symbols) {
        binary->debug_symbols = g_hash_table_new(g_str_hash, g_str_equal);
        int count = binary_dwarf(binary) ? dwfl_module_getsymtab(binary->module) : 0;
        Elf64_Sym symbol;
        for (int i = 0; i < count; i++)
            visit_if_defined(dwfl_module_getsym(binary->module, i, &symbol, NULL), &symbol, add_name,
                             binary->debug_symbols);
    }
    return g_hash_table_lookup_extended(binary->debug_symbols, name, NULL, (void **)ret);
}

static void add_function(const char *name, const Elf64_Sym *symbol, void *functions)
{
    struct function function = { symbol->st_value, symbol->st_size, name };
    if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && function.size > 0)
        g_array_append_val((GArray *)functions, function);
}

/* Of several names for one function, the one that a programmer would have written gets the lowest number. */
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

/* dwfl_module_addrname would scan the whole table for each address, and prefer PMPI_Send to its weak alias.
 */
const char *symbols_function_at(struct binary *binary, uint64_t address)
{
    if (!binary->functions) {
        binary->functions = g_array_new(FALSE, FALSE, sizeof(struct function));
        visit_own_symbols(binary->elf, false, add_function, binary->functions);
        g_array_sort(binary->functions, compare_functions);
    }
    /* The last function that starts at or before the address is the best of its aliases. */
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
