#include "target/symbols.h"

#include "target/binary_private.h"
#include "target/symbol_index.h"

/* Sorting a binary's functions costs about as much as this many passes over its symbols. */
enum { MAX_SCANS = 64 };

struct function {
    uint64_t start;
    uint64_t size;
    const char *name;
};

/* One of a file's symbol tables. */
struct symbol_table {
    const Elf64_Sym *symbols;
    size_t count;
    const char *names;
    size_t names_size;
};

static bool is_defined(const Elf64_Sym *symbol)
{
    return symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS &&
           ELF64_ST_TYPE(symbol->st_info) != STT_TLS;
}

/* Advances to the file's next table. Both are read with libelf. libdw would take only .symtab if there is
 * one, even when stripping has left just a few symbols in it, and otherwise would fetch debug info for every
 * library. */
static bool next_table(Elf *elf, bool only_dynamic, Elf_Scn **section, struct symbol_table *ret)
{
    while ((*section = elf_nextscn(elf, *section))) {
        const Elf64_Shdr *header = elf64_getshdr(*section);
        if (!header || !(header->sh_type == SHT_DYNSYM || (header->sh_type == SHT_SYMTAB && !only_dynamic)))
            continue;
        const Elf_Data *symbols = elf_getdata(*section, NULL);
        const Elf_Data *names = elf_getdata(elf_getscn(elf, header->sh_link), NULL);
        if (!symbols || !symbols->d_buf || symbols->d_type != ELF_T_SYM || !names || !names->d_buf)
            continue;
        const char *last_end = memrchr(names->d_buf, '\0', names->d_size);
        *ret = (struct symbol_table){ symbols->d_buf, symbols->d_size / sizeof(Elf64_Sym), names->d_buf,
                                      last_end ? last_end - (const char *)names->d_buf : 0 };
        return true;
    }
    return false;
}

/* NULL for a symbol that has no name, or is not defined in the file. */
static const char *defined_name(const struct symbol_table *table, const Elf64_Sym *symbol)
{
    bool has_name =
        is_defined(symbol) && symbol->st_name < table->names_size && table->names[symbol->st_name];
    return has_name ? table->names + symbol->st_name : NULL;
}

static void add_name(struct symbol_index *index, const char *name, const Elf64_Sym *symbol)
{
    if (name)
        symbol_index_add(index, name, symbol->st_value, ELF64_ST_BIND(symbol->st_info) == STB_LOCAL);
}

static struct symbol_index *index_own_symbols(Elf *elf, bool only_dynamic)
{
    struct symbol_table table;
    size_t count = 0;
    for (Elf_Scn *section = NULL; next_table(elf, only_dynamic, &section, &table);)
        count += table.count;
    struct symbol_index *index = symbol_index_new(count);
    for (Elf_Scn *section = NULL; next_table(elf, only_dynamic, &section, &table);)
        for (const Elf64_Sym *symbol = table.symbols; symbol < table.symbols + table.count; symbol++)
            add_name(index, defined_name(&table, symbol), symbol);
    return index;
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
    /* The filter, of 64-bit words, lacks this bit for most names that are not there. */
    uint64_t filter_size = hash_word(table, FILTER_SIZE), buckets = FILTER + 2 * filter_size;
    if (!(hash_word(table, FILTER + (hash / 32 & (2 * filter_size - 1))) >> hash % 32 & 1))
        return false;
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

static bool find_indexed(struct binary *binary, struct symbol_index **index, bool only_dynamic,
                         const char *name, uint64_t *ret)
{
    *index = *index ?: index_own_symbols(binary->elf, only_dynamic);
    return symbol_index_find(*index, name, ret);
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
    find_tables(binary);
    if (binary->has_symtab) /* which libdw would prefer to the debug file's */
        return symbols_find(binary, name, ret);
    if (!binary->debug_symbols) {
        int count = binary_dwarf(binary) ? dwfl_module_getsymtab(binary->module) : 0;
        binary->debug_symbols = symbol_index_new(MAX(count, 0));
        Elf64_Sym symbol;
        for (int i = 0; i < count; i++) {
            const char *own = dwfl_module_getsym(binary->module, i, &symbol, NULL);
            add_name(binary->debug_symbols, own && *own && is_defined(&symbol) ? own : NULL, &symbol);
        }
    }
    return symbol_index_find(binary->debug_symbols, name, ret);
}

static bool is_function(const Elf64_Sym *symbol)
{
    return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_size > 0;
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

static GArray *sort_functions(Elf *elf)
{
    GArray *functions = g_array_new(FALSE, FALSE, sizeof(struct function));
    struct symbol_table table;
    for (Elf_Scn *section = NULL; next_table(elf, false, &section, &table);) {
        for (const Elf64_Sym *symbol = table.symbols; symbol < table.symbols + table.count; symbol++) {
            struct function function = { symbol->st_value, symbol->st_size, defined_name(&table, symbol) };
            if (is_function(symbol) && function.name)
                g_array_append_val(functions, function);
        }
    }
    g_array_sort(functions, compare_functions);
    return functions;
}

/* These two return the last function that starts at or before the address, which is the best of its aliases.
 */
static struct function search_functions(const GArray *sorted, uint64_t address)
{
    const struct function *functions = (const struct function *)sorted->data;
    size_t low = 0;
    for (size_t high = sorted->len; low < high;) {
        size_t middle = (low + high) / 2;
        if (functions[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? functions[low - 1] : (struct function){ 0 };
}

static struct function scan_functions(Elf *elf, uint64_t address)
{
    struct function best = { 0 };
    struct symbol_table table;
    for (Elf_Scn *section = NULL; next_table(elf, false, &section, &table);) {
        for (const Elf64_Sym *symbol = table.symbols; symbol < table.symbols + table.count; symbol++) {
            if (symbol->st_value - best.start > address - best.start || !is_function(symbol))
                continue;
            struct function function = { symbol->st_value, symbol->st_size, defined_name(&table, symbol) };
            if (function.name && (!best.name || compare_functions(&function, &best) > 0))
                best = function;
        }
    }
    return best;
}

static const char *name_if_inside(struct function function, uint64_t address)
{
    return address - function.start < function.size ? function.name : NULL;
}

/* dwfl_module_addrname would scan the whole table for every address, and prefer PMPI_Send to its weak alias.
 */
const char *symbols_function_at(struct binary *binary, uint64_t address)
{
    GHashTable *known = binary->function_names = binary->function_names ?: g_hash_table_new(NULL, NULL);
    const char *name;
    if (g_hash_table_lookup_extended(known, (void *)address, NULL, (void **)&name))
        return name;
    if (g_hash_table_size(known) == MAX_SCANS) {
        binary->functions = binary->functions ?: sort_functions(binary->elf);
        return name_if_inside(search_functions(binary->functions, address), address);
    }
    name = name_if_inside(scan_functions(binary->elf, address), address);
    g_hash_table_insert(known, (void *)address, (char *)name);
    return name;
}

const char *symbols_variable_at(struct binary *binary, uint64_t address, uint64_t *offset_ret)
{
    struct symbol_table table;
    for (Elf_Scn *section = NULL; next_table(binary->elf, false, &section, &table);) {
        for (const Elf64_Sym *symbol = table.symbols; symbol < table.symbols + table.count; symbol++) {
            *offset_ret = address - symbol->st_value;
            if (ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT && *offset_ret < symbol->st_size &&
                defined_name(&table, symbol))
                return defined_name(&table, symbol);
        }
    }
    return NULL;
}
