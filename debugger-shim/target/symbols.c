#include "target/symbols.h"

#include "target/binary_private.h"

struct function {
    uint64_t start;
    uint64_t size;
    const char *name;
};

typedef void symbol_visitor(const char *name, const Elf64_Sym *symbol, void *context);

static bool is_defined(const Elf64_Sym *symbol)
{
    return symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS &&
           ELF64_ST_TYPE(symbol->st_info) != STT_TLS;
}

static void visit_if_defined(const char *name, const Elf64_Sym *symbol, symbol_visitor *visit, void *context)
{
    if (name && *name && is_defined(symbol))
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

static void find_tables(struct binary *binary)
{
    if (binary->has_found_tables)
        return;
    binary->has_found_tables = true;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        binary->has_symtab |= header && header->sh_type == SHT_SYMTAB;
        if (header && header->sh_type == SHT_GNU_HASH)
            binary->gnu_hash = elf_rawdata(section, NULL);
        if (header && header->sh_type == SHT_DYNSYM) {
            binary->dynamic_symbols = elf_getdata(section, NULL);
            binary->dynamic_names = header->sh_link;
        }
    }
}

/* Past the end of the table it returns 1, which ends a chain. */
static uint32_t hash_word(const Elf_Data *table, uint64_t index)
{
    uint32_t word = 1;
    if (table->d_buf && index < table->d_size / sizeof word)
        memcpy(&word, (const char *)table->d_buf + index * sizeof word, sizeof word);
    return word;
}

/* Uses the loader's own hash table, since a Python process has too many libraries to index them all anew. */
static bool find_hashed(const struct binary *binary, const char *name, uint64_t *ret)
{
    enum { BUCKET_COUNT, FIRST_SYMBOL, FILTER_SIZE, FILTER = 4 };
    const Elf_Data *table = binary->gnu_hash;
    uint32_t hash = 5381, bucket_count = hash_word(table, BUCKET_COUNT),
             first = hash_word(table, FIRST_SYMBOL);
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    uint64_t buckets = FILTER + 2 * (uint64_t)hash_word(table, FILTER_SIZE);
    uint32_t index = bucket_count ? hash_word(table, buckets + hash % bucket_count) : 0;
    bool is_found = false;
    for (uint32_t link = 0; index > 0 && index >= first && !(link & 1); index++) {
        link = hash_word(table, buckets + bucket_count + index - first);
        Elf64_Sym symbol;
        if ((link | 1) == (hash | 1) && gelf_getsym(binary->dynamic_symbols, (int)index, &symbol) &&
            is_defined(&symbol) &&
            g_strcmp0(elf_strptr(binary->elf, binary->dynamic_names, symbol.st_name), name) == 0) {
            *ret = symbol.st_value;
            is_found = true;
        }
    }
    return is_found;
}

static bool find_indexed(struct binary *binary, GHashTable **names, bool only_dynamic, const char *name,
                         uint64_t *ret)
{
    if (!*names) {
        *names = g_hash_table_new(g_str_hash, g_str_equal);
        visit_own_symbols(binary->elf, only_dynamic, add_name, *names);
    }
    return g_hash_table_lookup_extended(*names, name, NULL, (void **)ret);
}

bool symbols_find(struct binary *binary, const char *name, uint64_t *ret)
{
    find_tables(binary);
    return binary->has_symtab ? find_indexed(binary, &binary->symbols, false, name, ret)
                              : symbols_find_exported(binary, name, ret);
}

bool symbols_find_exported(struct binary *binary, const char *name, uint64_t *ret)
{
    find_tables(binary);
    return binary->gnu_hash ? find_hashed(binary, name, ret)
                            : find_indexed(binary, &binary->exported_symbols, true, name, ret);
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

struct variable_search {
    uint64_t address, offset;
    const char *name;
};

static void check_variable(const char *name, const Elf64_Sym *symbol, void *data)
{
    struct variable_search *search = data;
    if (ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT && search->address - symbol->st_value < symbol->st_size)
        *search = (struct variable_search){ search->address, search->address - symbol->st_value, name };
}

const char *symbols_variable_at(struct binary *binary, uint64_t address, uint64_t *offset_ret)
{
    struct variable_search search = { .address = address };
    visit_own_symbols(binary->elf, false, check_variable, &search);
    *offset_ret = search.offset;
    return search.name;
}
