/* Lists devices, and chooses among them. */

#include "api/devices.h"

#include <string.h>

#include "api/call.h"
#include "backends/opencl/opencl.h"
#include "graph/setting.h"

static bool has_device_pin(const acl_node_list *nodes)
{
    for (size_t i = 0; i < nodes->count; i++) {
        const acl_node *node = nodes->items[i];
        if (node->pin && acl_same_word(node->pin, acl_backend_opencl.name))
            return true;
        for (size_t k = 0, count = node->op ? acl_op_attribute_count(node->op) : 0; k < count; k++)
            if (node->settings[k].branch && has_device_pin(&node->settings[k].branch->nodes))
                return true;
    }
    return false;
}

bool acl_needs_a_device(const acl_options *options, const acl_graph *source)
{
    return has_device_pin(&source->nodes) ||
           (options->backend && strcmp(options->backend, acl_backend_opencl.name) == 0);
}

bool acl_names_a_device(const acl_options *options, const acl_graph *source)
{
    return options->device || acl_needs_a_device(options, source);
}

static bool is_better(const acl_gpu *gpu, const acl_gpu *than)
{
    if (!than || !gpu->shortfall[0] != !than->shortfall[0])
        return !than || than->shortfall[0];
    return gpu->is_cpu != than->is_cpu ? than->is_cpu : gpu->flops > than->flops;
}

/* strcasestr() would follow the locale, and in Turkish "nvidia" is not "NVIDIA". */
static bool holds(const char *text, const char *part)
{
    do {
        if (acl_same_word(acl_phrase_of("%.*s", (int)strlen(part), text).text, part))
            return true;
    } while (*text++);
    return false;
}

static bool answers_to(const acl_gpu *gpu, const char *wanted)
{
    int64_t index;
    if (acl_parse_int(wanted, &index) && index < 100) /* a larger number is a model's, as in 4090 */
        return index == gpu->index;
    return holds(gpu->name, wanted) || holds(gpu->platform, wanted);
}

static const acl_gpu *best_of(acl_gpus gpus, const char *wanted)
{
    const acl_gpu *best = NULL;
    for (size_t i = 0; i < gpus.count; i++)
        if ((!wanted || answers_to(&gpus.items[i], wanted)) && is_better(&gpus.items[i], best))
            best = &gpus.items[i];
    return best;
}

static bool reject_name(acl_gpus gpus, const char *wanted, const char *why_none, acl_report *report)
{
    acl_phrase known = {""};
    for (size_t i = 0; i < gpus.count; i++)
        acl_phrase_append(&known, "%s%zu (%s)", i ? ", " : "the devices are ", i,
                          gpus.items[i].name);
    return acl_report_failure(report, ACL_UNSUPPORTED, ACL_NOWHERE, "there is no device '%s': %s",
                              wanted, gpus.count ? known.text : why_none);
}

static acl_phrase why_unusable(const acl_gpu *gpu)
{
    return acl_phrase_of("%s cannot be used: %s", gpu->name, gpu->shortfall);
}

bool acl_choose_gpu(acl_arena *arena, const acl_options *options, const acl_graph *source,
                    acl_looking looking, acl_gpu *gpu, const char **why_not, acl_report *report)
{
    bool is_needed = acl_needs_a_device(options, source);
    if (options->backend && !is_needed)
        return true;

    acl_gpus gpus = {0};
    acl_phrase why = {"no device is known"};
    if (looking == ACL_ALWAYS_ASK ||
        (looking == ACL_ASK_IF_NAMED && acl_names_a_device(options, source)))
        gpus = acl_driver_opencl.list(arena, &why);
    else
        acl_driver_opencl.recall(arena, &gpus);

    const acl_gpu *best = best_of(gpus, options->device);
    if (!best && looking == ACL_NEVER_ASK && is_needed)
        best = &acl_plain_gpu;
    if (best && best->shortfall[0]) {
        why = why_unusable(best);
        if (options->device)
            return acl_report_failure(report, ACL_UNSUPPORTED, ACL_NOWHERE, "%s", why.text);
    } else if (best)
        *gpu = *best;
    else if (options->device && looking != ACL_NEVER_ASK)
        return reject_name(gpus, options->device, why.text, report);
    *why_not = acl_format(arena, "%s", why.text);
    return true;
}

struct acl_device_list {
    acl_arena *arena;
    size_t count;
    acl_device_info *devices;
};

static bool create_list(acl_arena *arena, void *result, acl_report *report)
{
    acl_phrase why;
    acl_gpus gpus = acl_driver_opencl.list(arena, &why);
    if (gpus.count == 0)
        acl_report_warning(report, ACL_NOWHERE, "%s", why.text);
    acl_device_list *list = ACL_NEW(arena, acl_device_list);
    *list = (acl_device_list){arena, gpus.count, ACL_NEW_ARRAY(arena, acl_device_info, gpus.count)};
    for (size_t i = 0; i < gpus.count; i++) {
        const acl_gpu *gpu = &gpus.items[i];
        if (gpu->shortfall[0])
            acl_report_warning(report, ACL_NOWHERE, "%s", why_unusable(gpu).text);
        list->devices[i] = (acl_device_info){gpu->name,   gpu->platform,      gpu->driver,
                                             gpu->is_cpu, gpu->compute_units, gpu->memory_bytes};
    }
    *(acl_device_list **)result = list;
    return true;
}

acl_status acl_device_list_create(acl_device_list **list, acl_report *report)
{
    if (!list)
        return acl_bad_argument(report, "acl_device_list_create needs a handle");
    *list = NULL;
    return acl_call(create_list, list, report);
}

void acl_device_list_destroy(acl_device_list *list)
{
    if (list)
        acl_arena_destroy(list->arena);
}

size_t acl_device_list_count(const acl_device_list *list)
{
    return list ? list->count : 0;
}

const acl_device_info *acl_device_list_device(const acl_device_list *list, size_t index)
{
    return index < acl_device_list_count(list) ? &list->devices[index] : NULL;
}
