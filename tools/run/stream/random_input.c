/* Seeded random tensors. */

#include "tools/run/stream/random_input.h"

#include <stdlib.h>
#include <string.h>

/* The top 24 bits of a linear congruential generator. */
static uint32_t next_bits(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 40);
}

static void fill_integers(const acl_tensor *input, uint64_t *state)
{
    size_t size = acl_type_size(input->type);
    for (size_t i = 0; i < input->count; i++) {
        uint32_t value = next_bits(state) >> (input->scale_count ? 0 : 23);
        if (size == sizeof(uint8_t))
            ((uint8_t *)input->data)[i] = (uint8_t)value;
        else if (size == sizeof(uint16_t))
            ((uint16_t *)input->data)[i] = (uint16_t)value;
        else if (size == sizeof(uint32_t))
            ((uint32_t *)input->data)[i] = value;
        else
            ((uint64_t *)input->data)[i] = value;
    }
}

/* By way of an f32 tensor, which the library converts to the input's float type. */
static cli_status fill_floats(run_session *session, size_t index, uint64_t *state)
{
    const acl_tensor *input = acl_executor_input(session->executor, index);
    float *values = cli_allocate(input->count, sizeof *values);
    for (size_t i = 0; i < input->count; i++)
        values[i] = (float)next_bits(state) / (1 << 23) - 1;

    acl_tensor tensor = {.name = input->name,
                         .type = ACL_F32,
                         .rank = input->rank,
                         .count = input->count,
                         .bytes = input->count * sizeof *values,
                         .data = values};
    memcpy(tensor.shape, input->shape, sizeof tensor.shape);
    acl_status status =
        acl_executor_set_input_tensor(session->executor, index, &tensor, session->report);
    free(values);
    return cli_settle(status, session->report, NULL);
}

cli_status run_fill_randomly(run_session *session)
{
    uint64_t state = 1;
    cli_status status = CLI_DONE;
    for (size_t i = 0; i < session->input_count && status == CLI_DONE; i++) {
        const acl_tensor *input = acl_executor_input(session->executor, i);
        if (input->type == ACL_F32 || input->type == ACL_F16)
            status = fill_floats(session, i, &state);
        else
            fill_integers(input, &state);
    }
    return status;
}
