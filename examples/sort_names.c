/* Sorts names as the locale orders them. With `keys`, it first makes each name into a key that a
 * plain strcmp can compare. */
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PEOPLE = 200000, LETTERS = 8 };

struct person {
    char name[32];
    char *key;
};

static int by_name(const void *left, const void *right)
{
    const struct person *a = left, *b = right;
    int order = strcoll(a->name, b->name);
    return order ? order : strcmp(a->name, b->name);
}

static int by_key(const void *left, const void *right)
{
    const struct person *a = left, *b = right;
    int order = strcmp(a->key, b->key);
    return order ? order : strcmp(a->name, b->name);
}

static char *make_key(const char *name)
{
    char key[512];
    strxfrm(key, name, sizeof key);
    return strdup(key);
}

int main(int argc, char **argv)
{
    static struct person people[PEOPLE];
    int uses_keys = argc > 1 && strcmp(argv[1], "keys") == 0;
    setlocale(LC_ALL, "");
    for (struct person *person = people; person < people + PEOPLE; person++) {
        char *letter = stpcpy(person->name, "van der ");
        for (int i = 0; i < LETTERS; i++)
            *letter++ = (char)('a' + random() % 26);
        person->key = uses_keys ? make_key(person->name) : NULL;
    }
    qsort(people, PEOPLE, sizeof *people, uses_keys ? by_key : by_name);
    puts(people[0].name);
}
