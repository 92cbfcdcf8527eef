/* Chooses the micro-kernels for bytes, and describes tensors to them. */

#include "backends/cpu/int8_ukernels.h"

#include "ops/quant/quantised.h"

const acl_byte_kernels *acl_cpu_byte_kernels(const acl_prepare_context *context)
{
    static const struct {
        acl_isa isa;
        const acl_byte_kernels *kernels;
    } layers[] = {
#if defined(ACL_CPU_HAS_X86)
        {ACL_ISA_AVX512, &acl_cpu_bytes_avx512},
        {ACL_ISA_AVX2, &acl_cpu_bytes_avx2},
#elif defined(ACL_CPU_HAS_NEON)
        {ACL_ISA_NEON, &acl_cpu_bytes_neon},
#endif
        {ACL_ISA_PORTABLE, &acl_cpu_bytes_portable},
    };
    for (size_t i = 0; i < ACL_COUNT(layers); i++)
        if (acl_has_isa(context->target->features, layers[i].isa))
            return layers[i].kernels;
    return &acl_cpu_bytes_portable;
}

acl_coding acl_coding_with(acl_type type, acl_rounding rounding)
{
    const uint8_t flip = acl_flip_of(type);
    return (acl_coding){flip, (uint8_t)(rounding.zero_point + flip), (uint8_t)(rounding.low + flip),
                        (uint8_t)(rounding.high + flip)};
}

acl_coding acl_coding_of(const acl_desc *desc)
{
    return acl_coding_with(desc->type, acl_plain_rounding(desc));
}

const char *acl_cpu_unless_bytes(const acl_node *node, const acl_target *target)
{
    (void)target;
    const bool will_do = acl_type_size(acl_node_input(node, 0)->type) == 1 &&
                         acl_type_size(acl_node_output(node, 0)->type) == 1;
    return will_do ? NULL : "its quantised kernel for this operator takes only 8 bits";
}
