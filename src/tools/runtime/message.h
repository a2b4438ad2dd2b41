/* Encoding the messages of os/process.h. */
#ifndef RWC_TOOLS_RUNTIME_MESSAGE_H
#define RWC_TOOLS_RUNTIME_MESSAGE_H

#include "os/process.h"
#include "tools/runtime/data.h"

void message_add_word(Text *message, uint64_t word);
void message_add_bytes(Text *message, Bytes bytes);
void message_add_data(Text *message, const Data *data);

/* These take from the front of a message. What they return points into it. Bytes are followed by
 * a terminator. */
uint64_t message_take_word(Bytes *message);
Bytes message_take_bytes(Bytes *message);
Data message_take_data(Bytes *message, Arena *arena);

#endif
