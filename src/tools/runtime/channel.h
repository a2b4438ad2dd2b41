/* Messages between this process and one that it forked. */
#ifndef RWC_TOOLS_RUNTIME_CHANNEL_H
#define RWC_TOOLS_RUNTIME_CHANNEL_H

#include "tools/runtime/data.h"

#include <sys/types.h>

/* All zeroes is a closed one. */
typedef struct Channel {
    pid_t child; /* 0 in the child itself. */
    int socket;
} Channel;

/* Forks a child that runs `serve` with a context of its own, and then exits. */
Channel channel_open(Context *context, void (*serve)(Context *, Channel *, void *), void *data);
/* Ends the child, if there is one. Returns the signal that had killed it, or 0. */
int channel_close(Channel *channel);

/* Both return false when the other side is gone. */
bool channel_send(const Channel *channel, const Text *message);
bool channel_receive(const Channel *channel, Arena *arena, Bytes *message);

void message_add_word(Text *message, uint64_t word);
void message_add_bytes(Text *message, Bytes bytes);
void message_add_data(Text *message, const Data *data);

/* These take from the front of a message. What they return points into it. Bytes are followed by
 * a terminator. */
uint64_t message_take_word(Bytes *message);
Bytes message_take_bytes(Bytes *message);
Data message_take_data(Bytes *message, Arena *arena);

#endif
