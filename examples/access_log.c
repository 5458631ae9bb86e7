/* Four workers share an access log. Each formats its line while it holds the log's lock, and grows
 * the line by one realloc a field. Build with -DFIXED to format first, on the stack.
 * docs/walkthrough.md finds the problem and proves the fix. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORKERS = 4, REQUESTS_EACH = 20000, FIELDS = 12, FIELD_SIZE = 32, BODY_SIZE = 512 };

struct request {
    unsigned fields[FIELDS];
    unsigned char *body;
};

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static size_t logged_bytes;

static void *checked(void *block)
{
    if (!block)
        abort();
    return block;
}

static int format_field(char *out, const struct request *request, int index)
{
    return snprintf(out, FIELD_SIZE, "field%d=%08x ", index, request->fields[index]);
}

#ifndef FIXED
static char *format_line(const struct request *request)
{
    char *line = NULL, field[FIELD_SIZE];
    size_t length = 0;
    for (int i = 0; i < FIELDS; i++) {
        size_t added = format_field(field, request, i);
        line = checked(realloc(line, length + added + 1));
        memcpy(line + length, field, added + 1);
        length += added;
    }
    return line;
}

static void log_request(const struct request *request)
{
    pthread_mutex_lock(&log_lock);
    char *line = format_line(request);
    logged_bytes += strlen(line);
    free(line);
    pthread_mutex_unlock(&log_lock);
}
#else
static void log_request(const struct request *request)
{
    char line[FIELDS * FIELD_SIZE];
    size_t length = 0;
    for (int i = 0; i < FIELDS; i++)
        length += format_field(line + length, request, i);

    pthread_mutex_lock(&log_lock);
    logged_bytes += length;
    pthread_mutex_unlock(&log_lock);
}
#endif

static struct request read_request(unsigned id)
{
    struct request request = {.body = checked(malloc(BODY_SIZE))};
    for (unsigned i = 0; i < BODY_SIZE; i++) {
        request.body[i] = (unsigned char)(id * 31 + i);
        request.fields[i % FIELDS] = request.fields[i % FIELDS] * 33 + request.body[i];
    }
    return request;
}

static void *serve(void *unused)
{
    for (unsigned id = 0; id < REQUESTS_EACH; id++) {
        struct request request = read_request(id);
        log_request(&request);
        /* Stands in for sending the body, so that the compiler keeps it. */
        __asm__ volatile("" : : "r"(request.body) : "memory");
        free(request.body);
    }
    return unused;
}

int main(void)
{
    pthread_t workers[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        if (pthread_create(&workers[i], NULL, serve, NULL) != 0)
            return 1;
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    printf("logged %zu bytes\n", logged_bytes);
    return 0;
}
