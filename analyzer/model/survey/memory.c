/* What was seen of the images' memory: their peaks, the parts of their RSS, and their leak checks.
 */
#include "model/survey/steps.h"

static uint64_t less_own(struct peak_rss_record peak)
{
    return peak.high_water_bytes > peak.own_bytes ? peak.high_water_bytes - peak.own_bytes : 0;
}

/* The profiler's part only grows, so the first reading after a peak is the nearest to it. */
void memory_take_peak(struct surveyed_image *image, struct peak_rss_record peak, bool is_measured)
{
    if (image->process.is_attached)
        return; /* the kernel's mark may be from long before */
    if (is_measured) {
        raise_to(&image->process.peak_rss_bytes, less_own(peak));
        raise_to(&image->measured_high_water_bytes, peak.high_water_bytes);
    } else if (peak.high_water_bytes > image->estimated_peak.high_water_bytes) {
        image->estimated_peak = peak;
    }
}

static void set_resident(struct surveyed_image *image, struct resident_record *known,
                         uint64_t time_ns, uint64_t bytes)
{
    if (bytes != known->bytes)
        vec_push(&image->resident_changes,
                 (struct resident_record){0, time_ns, known->context, known->node,
                                          bytes - known->bytes});
    known->bytes = bytes;
}

static void take_memory(struct surveyed_image *image, const struct memory_record *memory)
{
    struct process *process = &image->process;
    memory_take_peak(image, memory->peak, true);
    raise_to(&process->peak_rss_bytes, memory_record_rss_bytes(memory));
    if (memory_record_rss_bytes(memory) >= memory_record_rss_bytes(&process->memory))
        process->memory = *memory;
    vec_each (known, &image->residents)
        if (memory->lists_all)
            set_resident(image, known, memory->time_ns, 0);
}

static void take_resident(struct surveyed_image *image, const struct resident_record *resident)
{
    uint32_t id = id_map_intern(&image->resident_ids, id_pair(resident->context, resident->node),
                                (uint32_t)image->residents.count + 1);
    if (id > image->residents.count)
        vec_push(&image->residents,
                 (struct resident_record){.context = resident->context, .node = resident->node});
    set_resident(image, &image->residents.items[id - 1], resident->time_ns, resident->bytes);
}

static void take_leak_check(struct surveyed_image *image, const struct leak_check_record *check)
{
    if (check->outcome == HL_CHECK_DONE)
        image->lost.count = 0;
    if (check->outcome == HL_CHECK_DONE || !process_was_searched(&image->process))
        image->process.leak_check = *check;
}

void memory_take_event(struct survey *survey, const struct record *record)
{
    struct surveyed_image *image = NULL;
    switch (record->tag) {
    case HL_RECORD_COMBINED_RSS:
        raise_to(&survey->combined_rss_bytes, record->combined_rss.bytes);
        if (!record->combined_rss.bytes)
            survey->combined_rss_bytes = 0;
        break;
    case HL_RECORD_MEMORY:
        if ((image = survey_image_by_serial(survey, record->memory.serial)))
            take_memory(image, &record->memory);
        break;
    case HL_RECORD_RESIDENT:
        if ((image = survey_image_by_serial(survey, record->resident.serial)))
            take_resident(image, &record->resident);
        break;
    case HL_RECORD_LEAK_CHECK:
        if ((image = survey_image_by_serial(survey, record->leak_check.serial)))
            take_leak_check(image, &record->leak_check);
        break;
    case HL_RECORD_LOST:
        if ((image = survey_image_by_serial(survey, record->lost_blocks.serial)))
            vec_push(&image->lost, record->lost_blocks);
        break;
    default:
        break;
    }
}

void memory_settle(struct survey *survey)
{
    vec_each (image, &survey->images) {
        if (image->estimated_peak.high_water_bytes > image->measured_high_water_bytes)
            raise_to(&image->process.peak_rss_bytes, less_own(image->estimated_peak));
        if (survey->combined_rss_bytes)
            raise_to(&survey->combined_rss_bytes, image->process.peak_rss_bytes);
        vec_free(&image->residents);
        id_map_free(&image->resident_ids);
    }
}
