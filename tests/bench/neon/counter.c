/* A qemu plugin that counts the instructions of a program with one thread. At each getppid(), which
 * the program calls as a mark, it prints how many have run since the mark before.
 *
 * Debian ships no header for plugins, so this declares the part of version 1 that it uses. */

#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>

enum { GETPPID_ON_AARCH64 = 173, READS_NO_REGISTERS = 0 };

typedef uint64_t plugin_id;
typedef struct translated_block translated_block;

void qemu_plugin_register_vcpu_tb_trans_cb(plugin_id id,
                                           void (*callback)(plugin_id, translated_block *));
void qemu_plugin_register_vcpu_tb_exec_cb(translated_block *block,
                                          void (*callback)(unsigned, void *), int flags,
                                          void *data);
/* The callback gets the call's eight arguments too, and may ignore them. */
void qemu_plugin_register_vcpu_syscall_cb(plugin_id id,
                                          void (*callback)(plugin_id, unsigned, int64_t));
size_t qemu_plugin_tb_n_insns(const translated_block *block);

const int qemu_plugin_version = 1;

static uint64_t executed;

static void on_execution(unsigned cpu, void *length)
{
    (void)cpu;
    executed += (uintptr_t)length;
}

static void on_translation(plugin_id id, translated_block *block)
{
    (void)id;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the only way to hand over a number. */
    void *length = (void *)qemu_plugin_tb_n_insns(block);
    qemu_plugin_register_vcpu_tb_exec_cb(block, on_execution, READS_NO_REGISTERS, length);
}

static void on_system_call(plugin_id id, unsigned cpu, int64_t number)
{
    (void)id;
    (void)cpu;
    if (number != GETPPID_ON_AARCH64)
        return;
    printf("instructions %" PRIu64 "\n", executed);
    fflush(stdout);
    executed = 0;
}

int qemu_plugin_install(plugin_id id)
{
    qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
    qemu_plugin_register_vcpu_syscall_cb(id, on_system_call);
    return 0;
}
