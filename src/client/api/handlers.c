/* Gives the lower folders their ways to the higher ones. */
#include "client/api/icd.h"
#include "client/dopencl/compute_node.h"
#include "client/memory/route.h"
#include "client/memory/tracking/collect.h"
#include "client/mobility/escort.h"
#include "client/mobility/mobility.h"
#include "client/mobility/spares.h"
#include "client/predict/fast_link.h"
#include "client/predict/recall.h"
#include "client/schedule/command.h"
#include "client/session/nodes.h"

static void take_connection(struct node *node)
{
    recall_take_connection(node);
    fast_link_take_connection(node);
    mobility_take_connection(node);
}

static void take_loss(struct node *node)
{
    nodes_take_loss(node);
    instances_take_loss(node);
    routes_drop(node);
    contexts_tell(node, node->problem.text);
    compute_node_tell_loss(node);
}

__attribute__((constructor)) static void set_handlers(void)
{
    object_dispatch = &icd_dispatch;
    node_handlers = (struct node_handlers){.done = command_take_done,
                                           .transfer = command_take_transfer,
                                           .notice = context_take_notice,
                                           .refused = instances_take_refusal,
                                           .peer_lost = routes_take_loss,
                                           .lost = take_loss,
                                           .calls_failed = commands_fail_on,
                                           .connected = take_connection,
                                           .leave = mobility_take_order,
                                           .forked = mobility_after_fork,
                                           .stand_in = spares_get_stand_in};
    recall_handlers = (struct recall_handlers){recall_find, recall_keep, fast_link_note_rate};
    result_handlers = (struct result_handlers){collect_may_be_needed, collect_anticipate, collect_await};
    build_handlers = (struct build_handlers){recall_foresee, recall_learn, recall_unlearn, recall_find_about,
                                             recall_keep_about};
    escort_handlers = (struct escort_handlers){.send = escort_send,
                                               .backlog = escort_backlog,
                                               .close = escort_give_up,
                                               .changed = escort_note_change,
                                               .streamed = escort_note_stream,
                                               .replay_only = escort_note_for_replay,
                                               .pinned = escort_note_obstacle,
                                               .allows_direct = escort_allows_direct};
}
