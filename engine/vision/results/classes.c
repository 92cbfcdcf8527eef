/* The best classes among a classifier's scores. */

#include "vision/results/classes.h"

#include <math.h>

#include "base/element.h"
#include "vision/results/decoder.h"

/* The first axis is the batch, unless it is the only one. */
static int64_t class_count(const acl_desc *desc)
{
    return acl_desc_span(desc, desc->rank > 1 ? 1 : 0, desc->rank);
}

size_t acl_class_items(const acl_desc *desc)
{
    unsigned types =
        ACL_FLOAT_TYPES | ACL_QUANTISED_TYPES | ACL_TYPE_BIT(ACL_U8) | ACL_TYPE_BIT(ACL_I8);
    if (!acl_desc_is(desc, types) || class_count(desc) < 2)
        return 0;
    for (int axis = 1; axis < desc->rank; axis++)
        if (desc->shape[axis] != 1 && desc->shape[axis] != class_count(desc))
            return 0;
    return desc->rank > 1 ? (size_t)desc->shape[0] : 1;
}

static bool is_worse(acl_class a, acl_class b)
{
    if (isnan(a.score) != isnan(b.score))
        return isnan(a.score);
    return a.score < b.score || (!(a.score > b.score) && a.index > b.index);
}

/* Puts `entry` into the hole at `at` of a heap whose root is its worst class. */
static void sink(acl_class *heap, size_t count, size_t at, acl_class entry)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        if (child + 1 < count && is_worse(heap[child + 1], heap[child]))
            child++;
        if (!is_worse(heap[child], entry))
            break;
        heap[at] = heap[child];
    }
    heap[at] = entry;
}

/* The power of the best score is 1 even if it is infinite. */
static double power(float score, float best)
{
    return score == best ? 1 : exp((double)score - best);
}

size_t acl_top_classes(const acl_desc *desc, const void *data, const acl_presentation *presentation,
                       size_t item, acl_class *classes, size_t capacity)
{
    if (item >= acl_class_items(desc) || capacity == 0)
        return 0;
    size_t total = (size_t)class_count(desc), count = ACL_MIN(capacity, total);
    int64_t first = (int64_t)(item * total);

    /* The last `count` classes make the heap, and each of the others may replace its root. */
    for (size_t i = total; i-- > 0;) {
        acl_class entry = {i, NULL, (float)acl_load(desc, data, first + (int64_t)i)};
        if (i >= total - count)
            sink(classes, count, i - (total - count), entry);
        else if (is_worse(classes[0], entry))
            sink(classes, count, 0, entry);
    }
    for (size_t left = count - 1; left > 0; left--) {
        acl_class worst = classes[0];
        sink(classes, left, 0, classes[left]);
        classes[left] = worst;
    }
    if (!presentation)
        return count;

    float best = classes[0].score;
    double sum = 0;
    for (size_t i = 0; presentation->softmax && i < total; i++) {
        float score = (float)acl_load(desc, data, first + (int64_t)i);
        sum += isnan(score) ? 0 : power(score, best);
    }
    for (acl_class *entry = classes; entry < classes + count; entry++) {
        if (presentation->softmax)
            entry->score = (float)(power(entry->score, best) / sum);
        entry->label = acl_class_label(presentation, entry->index);
    }
    return count;
}
