// Ends a pass. If no expert was missed and the guard held, appends the drawn token and moves on.
// Otherwise nothing changes, so the passes queued behind repeat this one and disturb nothing.
// One workgroup does it all.

#include parts/choice
#include parts/winner

var<storage> choices: array<u32>;  // [MoE layer, LAYER_WORDS]: USED of Choice, then padding
var<storage, read_write> cursor: Cursor;
var<storage, read_write> ids: array<u32>;
var<storage, read_write> history: array<u32>;
var<storage, read_write> report: Report;

var<workgroup> missed: atomic<u32>;

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) thread: u32) {
    let position = cursor.position;
    let record = position % RECORDS;
    for (var i = thread; i < CHOICES; i += THREADS) {
        let at = i / USED * LAYER_WORDS + i % USED * 3;
        report.records[record].experts[i] = choices[at];
        if choices[at + 1] == ABSENT {
            atomicStore(&missed, 1);
        }
    }
    let token = min(overall_winner(thread).token, VOCABULARY - 1);
    storageBarrier();
    if thread != 0 || report.halted != 0 {
        return;
    }
    if atomicLoad(&missed) != 0 || report.tripped != 0 {
        report.halted = 1;
        return;
    }

    ids[position + 1] = token;
    history[token] += 2;
    cursor.position = position + 1;
    cursor.parity ^= 1;
    report.position = position + 1;
    report.records[record].token = token;
    for (var i = 0u; i < 4; i++) {
        report.halted |= u32(any(rules.end_tokens[i] == vec4u(token)));
    }
}
