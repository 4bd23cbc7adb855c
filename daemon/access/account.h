/* What each user holds of the daemon's resources, against the limits per user and overall. Root is
 * held to the first only, so that no users can crowd it out. */
#pragma once

#include <sys/types.h>

#include "daemon/access/settings.h"

typedef enum { RESOURCE_CLIENTS, RESOURCE_PROCESSES, RESOURCE_BUFFER, RESOURCE_COUNT } Resource;

typedef struct Ledger Ledger;
typedef struct Account Account;

Ledger *ledger_new(const Settings *settings);

/* Takes one of the user's client places. The account lasts until its last client closes it. */
Account *ledger_open_account(Ledger *ledger, uid_t uid, GError **error);
void account_close(Account *account);

/* Whether that much more would be within the limits. */
bool account_allows(const Account *account, Resource resource, uint64_t amount, GError **error);

/* How much more the limits allow. */
uint64_t account_room(const Account *account, Resource resource);

void account_take(Account *account, Resource resource, uint64_t amount);
void account_give_back(Account *account, Resource resource, uint64_t amount);

/* A user whose request has kept the daemon busy waits until this time, so that others get a turn.
 */
void account_rest_until(Account *account, uint64_t time_ns);
uint64_t account_resting_until_ns(const Account *account);

void ledger_free(Ledger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ledger, ledger_free)
