#include "trace/reader.h"

#include "trace/merged_ticks.h"

static bool read_file(struct capture *capture, struct capture_image *image, uint64_t wanted,
                      record_visitor *visit, void *context, struct error *error)
{
    struct source_file file;
    if (!source_open(&file, capture, image ? HL_FILE_IMAGE : HL_FILE_EVENTS, image, error))
        return false;
    if (file.descriptor >= 0)
        merged_ticks_read(&file, wanted, visit, context);
    source_close(&file);
    if (file.damage[0]) {
        capture_add_loss(capture, "%s: %s; whatever else could be read is counted", file.name.text,
                         file.damage);
        if (image)
            image->damaged = true;
    }
    return true;
}

bool image_read(struct capture *capture, struct capture_image *image, uint64_t wanted,
                record_visitor *visit, void *context, struct error *error)
{
    return read_file(capture, image, wanted, visit, context, error);
}

bool events_read(struct capture *capture, record_visitor *visit, void *context, struct error *error)
{
    if (!read_file(capture, NULL, ALL_RECORDS, visit, context, error))
        return false;
    if (capture->ticked_ns)
        visit(context,
              &(struct record){.tag = HL_RECORD_STALL, .stall = {capture->ticked_ns, UINT64_MAX}});
    return true;
}
