/* A node's device configurations: its pipeline stage, and how its operands are sharded. */
#ifndef RWC_GRAPH_DEVICES_H
#define RWC_GRAPH_DEVICES_H

#include "graph/graph.h"

/* One ShardingSpecProto. It counts only while its value is an input or an output of the node. */
typedef struct Sharding {
    const Value *value; /* NULL if the file named no operand. The message then stays as it is. */
    Bytes message;      /* Less the value's name, so that equal layouts have equal bytes. */
} Sharding;

/* One NodeDeviceConfigurationProto. No two nodes share one. */
typedef struct DeviceConfig {
    Bytes id;
    Bytes message;
    uint64_t stage;
    bool has_stage;
    VECTOR(Sharding) shardings; /* In an arena. */
    struct DeviceConfig *next;
} DeviceConfig;

bool node_has_operand(const Node *node, const Value *value);
/* Whether any of its operands is sharded. */
bool node_is_sharded(const Node *node);
/* Whether the two put one configuration in different stages, or shard one value differently. */
bool devices_conflict(const DeviceConfig *a, const DeviceConfig *b);
/* Adds to a list, in `arena`, all that it does not say yet. */
void devices_merge(Arena *arena, DeviceConfig **list, const DeviceConfig *from);
/* Gives a new node the stages and shardings of one whose work it takes over. Its operands may be
 * set later. */
void devices_inherit(Node *node, const Node *from);
/* Whether no user of `from` shards it otherwise than `to`: a node has one spec for each name. */
bool devices_can_rebind(const Value *from, const Value *to);
/* What the node says of `from`, it now says of `to`. */
void devices_rebind(Node *node, const Value *from, const Value *to);

#endif
