/* Running an executor under an observer. */

#include "api/handles.h"
#include "runtime/runner.h"

typedef struct observing {
    acl_runner *runner;
    acl_observer *observer;
    void *context;
} observing;

static bool observe(acl_arena *arena, void *arguments, acl_report *report)
{
    const observing *self = arguments;
    acl_observe(arena, self->runner, self->observer, self->context, report);
    return false;
}

acl_status acl_executor_observe(acl_executor *executor, acl_observer *observer, void *context,
                                acl_report *report)
{
    if (!executor || !observer)
        return acl_bad_argument(report, "acl_executor_observe needs an executor and an observer");
    return acl_call(observe, &(observing){executor->runner, observer, context}, report);
}
