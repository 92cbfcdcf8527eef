/* Makes up weights. */

#include "passes/validate/random_weights.h"

#include <math.h>
#include <string.h>

#include "base/element.h"
#include "base/random.h"
#include "passes/lazy_constant.h"

typedef struct made_up {
    acl_lazy_constant recipe;
    acl_random random;
    float low, high;
} made_up;

static void write_made_up(const acl_lazy_constant *recipe, size_t first, size_t count, void *to)
{
    const made_up self = *(const made_up *)recipe;
    const acl_type type = recipe->type;
    acl_random random = acl_random_after(self.random, first);
    for (size_t i = 0; i < count; i++) {
        if (type == ACL_F32)
            ((float *)to)[i] = acl_random_float(&random, self.low, self.high);
        else if (type == ACL_F16)
            ((uint16_t *)to)[i] = acl_float_to_half(acl_random_float(&random, self.low, self.high));
        else
            acl_store_integer(type, to, (int64_t)i, acl_random_int(&random, 0, 127));
    }
}

void acl_random_weights(const acl_graph *graph, acl_value *constant)
{
    const char *name = constant->name;
    const acl_desc *desc = &constant->desc;
    if (!acl_type_is_float(desc->type) && desc->quant.count == 0) {
        /* Plain integers may be indices, and 0 is always one. */
        void *zeros = acl_allocate_buffer(graph->arena, (uint64_t)acl_desc_bytes(desc));
        constant->data = memset(zeros, 0, (size_t)acl_desc_bytes(desc));
        return;
    }

    /* A vector is a variance or a gain, or else a bias. A matrix keeps the variance of its input.
     */
    float middle = 0, reach = 0.1F;
    if (desc->rank > 1)
        reach = sqrtf(3.0F / (float)ACL_MAX(acl_desc_span(desc, 1, desc->rank), 1));
    else if (!acl_ends_with(name, "bias") && !acl_ends_with(name, "mean"))
        middle = 1;
    const made_up self = {{write_made_up, desc->type},
                          {acl_hash(ACL_HASH_SEED, name, strlen(name))},
                          middle - reach,
                          middle + reach};
    acl_set_lazy(graph, constant, acl_duplicate(graph->arena, &self, 1, sizeof self));
}
