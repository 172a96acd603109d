/* A qemu plugin that counts a single-threaded guest's instructions. Each getppid() prints and resets it. */
#include <inttypes.h>
#include <stdio.h>

/* Debian ships no header for the plugin interface. This is version 1 of it, as in qemu 7.2. */
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*translated)(uint64_t, void *));
void qemu_plugin_register_vcpu_syscall_cb(uint64_t id, void (*called)(uint64_t, unsigned, int64_t));
void qemu_plugin_register_vcpu_tb_exec_inline(void *block, int operation, void *counter, uint64_t amount);
size_t qemu_plugin_tb_n_insns(void *block);

enum { ADD = 0, AARCH64_GETPPID = 173 };

int qemu_plugin_version = 1;
static uint64_t executed;

static void count_block(uint64_t id, void *block) {
    (void)id;
    qemu_plugin_register_vcpu_tb_exec_inline(block, ADD, &executed, qemu_plugin_tb_n_insns(block));
}

static void report_at_mark(uint64_t id, unsigned cpu, int64_t number) {
    (void)id, (void)cpu;
    if (number != AARCH64_GETPPID) return;
    fprintf(stderr, "executed %" PRIu64 "\n", executed);
    executed = 0;
}

int qemu_plugin_install(uint64_t id) {
    qemu_plugin_register_vcpu_tb_trans_cb(id, count_block);
    qemu_plugin_register_vcpu_syscall_cb(id, report_at_mark);
    return 0;
}
