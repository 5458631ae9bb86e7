#include "builder.h"

#include "heaplock/format/control.h"
#include "symbols/symbols_file.h"
#include "trace/chunk_writer.h"
#include "trace/codec.h"
#include "trace/events.h"
#include "trace/folder.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

enum { BYTES_PER_SYMBOL = 64, FIRST_ADDRESS = 0x1000 };

static const struct module_record program = {.path = {"/synthetic/program", 18},
                                             .build_id = {"synthetic", 9}};

struct definition {
    char *key;
    uint32_t id;
};

struct builder {
    char *folder, *path;
    struct hl_control control;
    struct symbols symbols;

    /* The image being written. */
    bool in_image, has_summary;
    uint32_t pid, next_ids[HL_ID_SPACES], ticks;
    uint64_t last_time_ns, sequence;
    VEC(struct definition) definitions;
    byte_buffer records;
    struct chunk_writer writer;
};

static void require(bool condition, const char *what)
{
    if (condition)
        return;
    perror(what);
    abort();
}

static void write_file(const struct builder *builder, const char *name, const void *bytes,
                       size_t count)
{
    char *path = xasprintf("%s/%s", builder->path, name);
    FILE *file = fopen(path, "wb");
    require(file && fwrite(bytes, 1, count, file) == count && fclose(file) == 0, path);
    free(path);
}

struct builder *builder_open(void)
{
    struct builder *builder = xcalloc(1, sizeof *builder);
    const char *temporary = getenv("TMPDIR");
    builder->folder = xasprintf("%s/heaplock-test-XXXXXX", temporary ? temporary : "/tmp");
    require(mkdtemp(builder->folder), builder->folder);
    builder->path = xasprintf("%s/test.hl", builder->folder);
    require(mkdir(builder->path, 0700) == 0, builder->path);
    builder->control =
        (struct hl_control){.magic = HL_CONTROL_MAGIC, .version = HL_FORMAT_VERSION, .runs = 1};
    return builder;
}

void builder_flush(struct builder *builder)
{
    chunk_put_records(&builder->writer, &builder->records);
    builder->records.count = 0;
}

static void end_image(struct builder *builder)
{
    if (!builder->in_image)
        return;
    if (!builder->has_summary)
        builder_add(builder, (struct record){.tag = HL_RECORD_SUMMARY,
                                             .summary = {.ending = HL_ENDING_EXIT,
                                                         .end_ns = builder->last_time_ns}});
    builder_flush(builder);
    chunk_put_end(&builder->writer);
    struct file_name name =
        image_file_name(builder->pid, builder->control.images++, HL_TRACE_SUFFIX);
    write_file(builder, name.text, builder->writer.out.items, builder->writer.out.count);
    builder->writer.out.count = 0;
    vec_each (definition, &builder->definitions)
        free(definition->key);
    vec_free(&builder->definitions);
    builder->in_image = false;
}

void builder_image(struct builder *builder, const struct process_record *process)
{
    end_image(builder);
    if (!builder->control.images)
        builder->control.origin_ns = process->start_ns;
    builder->in_image = true;
    builder->has_summary = false;
    builder->pid = process->pid;
    builder->ticks = 0;
    builder->last_time_ns = process->start_ns;
    for (int space = 0; space < HL_ID_SPACES; space++)
        builder->next_ids[space] = 1;
    chunk_put_file_header(&builder->writer, HL_FILE_IMAGE, builder->control.images, process->pid);
    builder_add(builder, (struct record){.tag = HL_RECORD_PROCESS, .process = *process});
    builder_add(builder, (struct record){.tag = HL_RECORD_MODULE, .module = program});
}

void builder_raw_image(struct builder *builder, const uint8_t *records, size_t count)
{
    builder_image(builder, &(struct process_record){.pid = 1});
    builder->records.count = 0;
    builder->has_summary = true;
    buffer_put(&builder->records, records, count);
}

static void add_event(const struct builder *builder, const struct record *record)
{
    struct error error;
    struct events_file *events = events_open(builder->path, &error);
    require(events && events_append(events, record, 1, &error), error.text);
    events_close(events);
}

uint32_t builder_add(struct builder *builder, struct record record)
{
    if (record.tag >= HL_RECORD_COMMAND) {
        add_event(builder, &record);
        return 0;
    }
    require(builder->in_image, "builder_image must come first");
    if (!builder->records.count) {
        struct record sync = {.tag = HL_RECORD_SYNC};
        memcpy(sync.next_ids, builder->next_ids, sizeof sync.next_ids);
        record_encode(&builder->records, &sync);
    }
    enum hl_id_space space = record_id_space(record.tag);
    record.id = 0;
    if (space != HL_ID_SPACES) {
        record.id = builder->next_ids[space];
        builder->next_ids[space] += space == HL_ID_NODE ? record.nodes.count : 1;
    } else if (record.tag == HL_RECORD_TICK) {
        builder->ticks = record.tick.index + 1;
        builder->last_time_ns = record.tick.time_ns;
    }
    builder->has_summary |= record.tag == HL_RECORD_SUMMARY;
    record_encode(&builder->records, &record);
    return record.id;
}

/* Adds the record unless an earlier one had this key, which it takes. */
static uint32_t define_once(struct builder *builder, char *key, struct record record)
{
    vec_each (definition, &builder->definitions) {
        if (strcmp(definition->key, key) == 0) {
            free(key);
            return definition->id;
        }
    }
    uint32_t id = builder_add(builder, record);
    vec_push(&builder->definitions, (struct definition){key, id});
    return id;
}

uint32_t builder_name(struct builder *builder, const char *name)
{
    return define_once(builder, xasprintf("name %s", name),
                       (struct record){.tag = HL_RECORD_NAME, .name = text_of(name)});
}

/* Gives the name an address in the program, and returns that. */
static uint64_t store_symbol(struct builder *builder, enum symbol_kind kind, struct text text)
{
    const char *name = pool_intern(&builder->symbols.pool, text);
    uint64_t address = FIRST_ADDRESS + (uint64_t)pool_index(name) * BYTES_PER_SYMBOL;
    struct symbol_module *module = module_intern(&builder->symbols, &program);
    module->stored_detail = HL_DETAIL_LINES;
    module->functions_stored = true;
    struct symbol_entry *entry = module_entry(module, kind, address);
    if (kind == SYMBOL_DATA) {
        entry->data = (struct data_symbol){.name = name, .size = sizeof(pthread_mutex_t)};
        entry->known = true;
    } else if (!entry->known) {
        struct source_frame frame = {.function = name};
        entry_set_frames(entry, &(source_frames){.items = &frame, .count = 1});
        vec_push(&module->functions, name);
    }
    return address;
}

uint32_t builder_stack(struct builder *builder, const char *functions)
{
    uint32_t node = 0;
    for (const char *rest = functions; *rest; rest += *rest == ';') {
        struct text name = {rest, strcspn(rest, ";")};
        rest += name.length;
        uint64_t address = store_symbol(builder, SYMBOL_CODE, name);
        uint32_t frame = define_once(
            builder, xasprintf("frame %.*s", (int)name.length, name.bytes),
            (struct record){.tag = HL_RECORD_FRAME, .frame = {.module = 1, .address = address}});
        node = define_once(builder, xasprintf("node %u %u", node, frame),
                           (struct record){.tag = HL_RECORD_NODES, .nodes = {node, 1, &frame}});
    }
    return node;
}

uint32_t builder_context(struct builder *builder, const char *thread, const char *phase,
                         const char *segment)
{
    uint32_t tid = builder->pid + builder->next_ids[HL_ID_THREAD] - 1;
    struct context_record context = {.phase = phase ? builder_name(builder, phase) : 0};
    context.thread = define_once(
        builder, xasprintf("thread %s", thread),
        (struct record){
            .tag = HL_RECORD_THREAD,
            .thread = {.tid = tid, .time_ns = builder->last_time_ns, .name = text_of(thread)}});
    if (segment)
        context.segment =
            define_once(builder, xasprintf("segment %s", segment),
                        (struct record){.tag = HL_RECORD_SEGMENT,
                                        .segment.name = builder_name(builder, segment)});
    return define_once(
        builder, xasprintf("context %u %u %u", context.thread, context.phase, context.segment),
        (struct record){.tag = HL_RECORD_CONTEXT, .context = context});
}

uint32_t builder_lock(struct builder *builder, const char *global)
{
    struct lock_record lock = {.kind = HL_LOCK_MUTEX,
                               .origin = HL_LOCK_GLOBAL,
                               .place = 1,
                               .offset = store_symbol(builder, SYMBOL_DATA, text_of(global))};
    return define_once(builder, xasprintf("lock %s", global),
                       (struct record){.tag = HL_RECORD_LOCK, .lock = lock});
}

void builder_tick(struct builder *builder, uint64_t time_ns)
{
    builder_add(builder, (struct record){.tag = HL_RECORD_TICK,
                                         .tick = {.index = builder->ticks,
                                                  .time_ns = time_ns,
                                                  .threads = builder->next_ids[HL_ID_THREAD] - 1}});
}

void builder_count(struct builder *builder, struct hl_counter counter)
{
    require(builder->ticks, "builder_tick must come first");
    builder_add(builder, (struct record){.tag = HL_RECORD_COUNTS,
                                         .counts = {.sequence = builder->sequence++,
                                                    .tick = builder->ticks - 1,
                                                    .count = 1,
                                                    .counters = &counter}});
}

const char *builder_finish(struct builder *builder)
{
    end_image(builder);
    uint8_t page[HL_CONTROL_BYTES] = {0};
    memcpy(page, &builder->control, sizeof builder->control);
    write_file(builder, HL_CONTROL_FILE, page, sizeof page);
    byte_buffer symbols = symbols_file_encode(&builder->symbols);
    write_file(builder, HL_SYMBOLS_FILE, symbols.items, symbols.count);
    vec_free(&symbols);
    return builder->path;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

void builder_close(struct builder *builder)
{
    end_image(builder);
    require(nftw(builder->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS) == 0, builder->folder);
    hash_free_all(builder->symbols.modules, module_free);
    pool_free(&builder->symbols.pool);
    chunk_writer_free(&builder->writer);
    vec_free(&builder->records);
    free(builder->folder);
    free(builder->path);
    free(builder);
}
