/* A bar on a terminal, plain lines elsewhere, and the signals that stop tuning. */

#include "tools/tune/progress.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "tools/common/bar.h"
#include "tools/common/text.h"

static atomic_int caught; /* a driver's thread may be the one that takes the signal */

static void note_signal(int number)
{
    caught = number;
}

void tune_catch_signals(void)
{
    const struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

int tune_signal(void)
{
    return caught;
}

bool tune_must_stop(const tune_job *job)
{
    return caught || acl_host_milliseconds() >= job->deadline_ms;
}

void tune_show_progress(const tune_job *job, const char *activity, const tune_step *step,
                        bool is_new)
{
    size_t tried = 0, proposed = 0;
    for (size_t i = 0; i < job->steps.count; i++) {
        tried += job->steps.items[i]->tried;
        proposed += job->steps.items[i]->proposals.list.count;
    }
    const double seconds = (acl_host_milliseconds() - job->start_ms) / 1000;
    char *text = cli_format("%.0f of %d s, %zu of %zu tried: %s %s", seconds, job->budget, tried,
                            proposed, activity, step->signature);
    if (cli_can_draw_bar())
        cli_draw_bar(ACL_MAX(seconds / job->budget, (double)tried / (double)proposed), text);
    else if (is_new)
        fprintf(stderr, "%s\n", text);
    free(text);
}

void tune_clear_progress(void)
{
    if (cli_can_draw_bar())
        cli_clear_bar();
}
