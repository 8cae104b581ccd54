/* An intrusive doubly linked list. Zeroed is empty. An item is in one list at a time. */
#pragma once

#include <stddef.h>

typedef struct Link {
    struct Link *next, *previous;
} Link;

typedef struct {
    Link *first, *last;
} List;

/* The structure of which `pointer` is that member. */
#define CONTAINER_OF(pointer, Type, member) ((Type *)(void *)((char *)(pointer)-offsetof(Type, member)))

static inline void list_insert(List *list, Link *item, Link *previous, Link *next) {
    *item = (Link){.next = next, .previous = previous};
    *(previous ? &previous->next : &list->first) = item;
    *(next ? &next->previous : &list->last) = item;
}

static inline void list_append(List *list, Link *item) {
    list_insert(list, item, list->last, NULL);
}

static inline void list_prepend(List *list, Link *item) {
    list_insert(list, item, NULL, list->first);
}

static inline void list_remove(List *list, Link *item) {
    *(item->previous ? &item->previous->next : &list->first) = item->next;
    *(item->next ? &item->next->previous : &list->last) = item->previous;
}

/* Removes and returns the first item, or NULL. */
static inline Link *list_pop(List *list) {
    Link *item = list->first;
    if (item) {
        list->first = item->next;
        *(item->next ? &item->next->previous : &list->last) = NULL;
    }
    return item;
}
