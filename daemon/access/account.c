#include "daemon/access/account.h"

#include <inttypes.h>

#include "base/error.h"

typedef struct {
    const char *what;
    const char *setting;
    uint64_t overall;
    uint64_t per_user;
} Limit;

struct Ledger {
    Limit limits[RESOURCE_COUNT];
    uint64_t used[RESOURCE_COUNT];
    GHashTable *accounts; /* by uid */
};

struct Account {
    Ledger *ledger;
    uid_t uid;
    uint64_t resting_until_ns;
    uint64_t used[RESOURCE_COUNT];
};

Ledger *ledger_new(const Settings *settings)
{
    Ledger *ledger = g_new0(Ledger, 1);
    ledger->limits[RESOURCE_CLIENTS] =
        (Limit){"clients", "max_clients", settings->max_clients, settings->max_clients_per_user};
    ledger->limits[RESOURCE_PROCESSES] =
        (Limit){"followed processes", "max_processes", settings->max_processes,
                settings->max_processes_per_user};
    ledger->limits[RESOURCE_BUFFER] =
        (Limit){"buffered bytes", "buffer_mib", (uint64_t)settings->buffer_mib << 20,
                (uint64_t)settings->buffer_mib_per_user << 20};
    ledger->accounts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return ledger;
}

Account *ledger_open_account(Ledger *ledger, uid_t uid, GError **error)
{
    Account fresh = {.ledger = ledger, .uid = uid};
    Account *account = g_hash_table_lookup(ledger->accounts, GUINT_TO_POINTER(uid));
    if (!account_allows(account ? account : &fresh, RESOURCE_CLIENTS, 1, error))
        return NULL;
    if (!account) {
        account = g_memdup2(&fresh, sizeof fresh);
        g_hash_table_insert(ledger->accounts, GUINT_TO_POINTER(uid), account);
    }
    account_take(account, RESOURCE_CLIENTS, 1);
    return account;
}

void account_close(Account *account)
{
    if (!account)
        return;
    account_give_back(account, RESOURCE_CLIENTS, 1);
    if (account->used[RESOURCE_CLIENTS] == 0)
        g_hash_table_remove(account->ledger->accounts, GUINT_TO_POINTER(account->uid));
}

static uint64_t room_below(uint64_t limit, uint64_t used)
{
    return limit - MIN(limit, used);
}

uint64_t account_room(const Account *account, Resource resource)
{
    const Ledger *ledger = account->ledger;
    uint64_t own = room_below(ledger->limits[resource].per_user, account->used[resource]);
    uint64_t shared = room_below(ledger->limits[resource].overall, ledger->used[resource]);
    return account->uid == 0 ? own : MIN(own, shared);
}

bool account_allows(const Account *account, Resource resource, uint64_t amount, GError **error)
{
    if (amount <= account_room(account, resource))
        return true;
    const Limit *limit = &account->ledger->limits[resource];
    bool by_user = account->used[resource] + amount > limit->per_user;
    if (!error)
        return false;
    return error_set(error, ERROR_LIMIT,
                     "the service is at its limit of %" PRIu64 " %s %s.\n"
                     "  End a recording, or have %s%s raised in numaprofd.conf.",
                     by_user ? limit->per_user : limit->overall, limit->what,
                     by_user ? "for one user" : "in all", limit->setting,
                     by_user ? "_per_user" : "");
}

void account_take(Account *account, Resource resource, uint64_t amount)
{
    account->used[resource] += amount;
    account->ledger->used[resource] += amount;
}

void account_give_back(Account *account, Resource resource, uint64_t amount)
{
    account->used[resource] -= amount;
    account->ledger->used[resource] -= amount;
}

void account_rest_until(Account *account, uint64_t time_ns)
{
    account->resting_until_ns = time_ns;
}

uint64_t account_resting_until_ns(const Account *account)
{
    return account->resting_until_ns;
}

void ledger_free(Ledger *ledger)
{
    if (!ledger)
        return;
    g_hash_table_unref(ledger->accounts);
    g_free(ledger);
}
