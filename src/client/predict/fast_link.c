#include "client/predict/fast_link.h"

#include "base/settings.h"
#include "client/program/store.h"

/* An attachment of the node's first driver. */
struct remembered_link {
    struct digest key;
    bool is_fast;
};

static const struct attachment_type remembered_link_type = {sizeof(struct remembered_link)};

static bool make_key(const struct node *node, struct digest *key)
{
    struct bytes text = {0};
    bytes_printf(&text, "fast link %s", node->name.text);
    const bool is_made = !text.failed && digest_of(bytes_blob(&text), key);
    bytes_free(&text);
    return is_made;
}

void fast_link_take_connection(struct node *node)
{
    struct digest key;
    if (!node->link || !packing_may_be_fast(node->link) || !shortcut_enabled(SHORTCUT_REMEMBER) ||
        !make_key(node, &key))
        return;
    struct remembered_link *link = object_attach(node->drivers, &remembered_link_type);
    if (!link) return;
    struct bytes value = {0};
    *link = (struct remembered_link){key, store_get(&key, &value) && value.size};
    bytes_free(&value);
    if (!link->is_fast) return;
    log_debug("node %s: its link was fast in an earlier run", node->name.text);
    packing_presume_fast(node->link);
}

void fast_link_note_rate(const struct node *node)
{
    struct remembered_link *link = object_attachment(node->drivers, &remembered_link_type);
    if (!link || !packing_may_be_fast(node->link) || link->is_fast == packing_is_fast(node->link)) return;
    link->is_fast = !link->is_fast;
    log_debug("node %s: its link has proved %s", node->name.text, link->is_fast ? "fast" : "slow");
    store_put(&link->key, link->is_fast ? BLOB_OF(link->is_fast) : (struct blob){0});
}
