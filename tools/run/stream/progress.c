/* Words a stream's progress. */

#include "tools/run/stream/progress.h"

#include "tools/common/bar.h"
#include "tools/common/text.h"
#include "tools/run/stream/session.h"

#include <stdlib.h>

void run_progress_start(run_progress *progress, size_t total)
{
    *progress = (run_progress){cli_can_draw_bar(), .total = total, .start_ms = run_now_ms()};
}

void run_progress_advance(run_progress *progress, size_t files)
{
    if (!progress->enabled)
        return;
    progress->done += files;
    double done = (double)progress->done, total = (double)progress->total;
    double rate = done * 1000 / (run_now_ms() - progress->start_ms);
    char *text = progress->total
                     ? cli_format("%zu of %zu files, %.1f a second, %.0f s left", progress->done,
                                  progress->total, rate, (total - done) / rate)
                     : cli_format("%zu files, %.1f a second", progress->done, rate);
    cli_draw_bar(progress->total ? done / total : CLI_UNKNOWN_SHARE, text);
    free(text);
    progress->visible = true;
}

void run_progress_hide(run_progress *progress)
{
    if (progress->visible)
        cli_clear_bar();
    progress->visible = false;
}
