/* Makes up weights. */

#include "passes/made_up.h"

#include <math.h>
#include <string.h>

#include "base/element.h"
#include "base/random.h"

const void *acl_make_up_weights(acl_arena *arena, const char *name, const acl_desc *desc)
{
    acl_random random = {acl_hash(ACL_HASH_SEED, name, strlen(name))};
    int64_t count = acl_desc_count(desc);
    void *data = acl_allocate_buffer(arena, (uint64_t)acl_desc_bytes(desc));
    if (!acl_type_is_float(desc->type)) { /* plain integers may be indices, and 0 is always one */
        for (int64_t i = 0; i < count; i++)
            acl_store_integer(desc->type, data, i,
                              desc->quant.count ? acl_random_int(&random, 0, 127) : 0);
        return data;
    }

    /* A vector is a variance or a gain, or else a bias. A matrix keeps the variance of its input.
     */
    float middle = 0, reach = 0.1F;
    if (desc->rank > 1)
        reach = sqrtf(3.0F / (float)ACL_MAX(acl_desc_span(desc, 1, desc->rank), 1));
    else if (!acl_ends_with(name, "bias") && !acl_ends_with(name, "mean"))
        middle = 1;
    for (int64_t i = 0; i < count; i++)
        acl_store(desc, data, i, acl_random_float(&random, middle - reach, middle + reach));
    return data;
}
