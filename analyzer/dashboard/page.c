#include "dashboard/page.h"

/* Written by bundle.py. Both are empty if dygraphs was missing. */
extern const unsigned char page_before_data[], page_after_data[];

bool page_check_built(struct error *error)
{
    return page_before_data[0] ||
           error_set(error, "this heaplock was built without the dashboard: install "
                            "libjs-dygraphs, then build again in a new folder");
}

void page_write(FILE *out, const char *data)
{
    fputs((const char *)page_before_data, out);
    /* Only `<` can end a script element or change how it is parsed. */
    for (; *data; data++) {
        if (*data == '<')
            fputs("\\u003c", out);
        else
            fputc(*data, out);
    }
    fputs((const char *)page_after_data, out);
}

bool page_export(FILE *out, const struct page_request *request, struct error *error)
{
    char *data = page_check_built(error) ? page_data(request, error) : NULL;
    if (!data)
        return false;
    page_write(out, data);
    free(data);
    return true;
}
