/* Whether a follower may still have its process's records. */
#include <errno.h>

#include "base/owned_fd.h"
#include "daemon/access/proc_status.h"
#include "daemon/supervisor/routing/state.h"

#define MAX_REVOCATION_NOTES 16

static void revoke_follower(Router *router, const FollowedProcess *process, Follower *follower)
{
    if (follower->release == RELEASE_NEVER_AGAIN)
        return;
    follower->release = RELEASE_NEVER_AGAIN;
    g_array_append_val(router->revoked, process->pid);
    if (follower->route->revoked_count++ < MAX_REVOCATION_NOTES)
        feed_put_note(follower->route->feed, "privileged-process", process->pid,
                      "The recording of process %d stopped when it ran a setuid or otherwise "
                      "privileged program, or became non-dumpable. To profile that needs root.",
                      process->pid);
}

/* In this round or the one before: a record can arrive a round after its cause. */
static bool is_recent(const Router *router, uint64_t round)
{
    return round + 1 >= router->round;
}

static AccessDecision check_again(const Peer *peer, pid_t pid, bool thoroughly)
{
    if (!thoroughly && access_looks_unchanged(peer, pid))
        return ACCESS_GRANTED;
    g_auto(OwnedFd) directory = proc_directory_open(pid);
    if (directory < 0)
        return errno == ENOENT || errno == ESRCH ? ACCESS_GONE : ACCESS_DENIED;
    return access_check(peer, directory, NULL);
}

/* One check serves all recordings of a user. */
static AccessDecision check_in_round(const Router *router, FollowedProcess *process,
                                     const Peer *peer, bool thoroughly)
{
    if (process->last_check.round != router->round || process->last_check.uid != peer->uid ||
        process->last_check.gid != peer->gid) {
        process->last_check.round = router->round;
        process->last_check.uid = peer->uid;
        process->last_check.gid = peer->gid;
        process->last_check.decision = check_again(peer, process->pid, thoroughly);
    }
    return process->last_check.decision;
}

/* Decides, once in each round, which of the process's records this follower's client may have.
 *
 * The records were made before this check, and the check sees only the present. It does not see a
 * privileged program that ran in between and has since exited or called exec again. eBPF covers
 * that gap: it reports the credentials after every exec, and rights_apply_credentials() revokes the
 * follower if they were privileged. So an exec is "unverified" when there is no eBPF, or when
 * records were lost lately and that report may have been among them.
 *
 *     the check says   recent history                       released
 *     denied           anything                             nothing, ever again
 *     granted          an unverified exec                   all but the samples
 *     granted          anything else                        all
 *     gone             an unverified exec, or lost records  nothing in this round
 *     gone             anything else                        all
 *
 * Samples are the first to be withheld because they hold the registers of whichever program ran.
 * Once a process is gone, lost records alone are enough: they may have hidden an exec, and nothing
 * is left to check. What is withheld is counted as lost. */
Release rights_decide_release(Router *router, FollowedProcess *process, Follower *follower)
{
    if (follower->route->peer.trusted || follower->release == RELEASE_NEVER_AGAIN ||
        follower->checked_round == router->round)
        return follower->release;
    follower->checked_round = router->round;

    bool lossy = is_recent(router, router->lossy_round);
    bool called_exec = is_recent(router, process->exec_round);
    bool unverified_exec = called_exec && (lossy || !router->watcher.watch);
    AccessDecision access =
        check_in_round(router, process, &follower->route->peer, lossy || called_exec);
    if (access == ACCESS_DENIED)
        revoke_follower(router, process, follower);
    else if (access == ACCESS_GONE)
        follower->release = unverified_exec || lossy ? RELEASE_NOTHING : RELEASE_ALL;
    else
        follower->release = unverified_exec ? RELEASE_NO_SAMPLES : RELEASE_ALL;
    return follower->release;
}

void rights_apply_credentials(Router *router, const Staged *record)
{
    const SavedCredentials *credentials = (const SavedCredentials *)record->bytes;
    FollowedProcess *process = process_table_find(router->processes, (pid_t)record->pid);
    for (guint i = 0; process && i < process->followers->len; i++) {
        Follower *follower = follower_at(process, i);
        /* An exec keeps the user namespace, which has been checked. */
        if (record->time_ns >= process->since_ns &&
            !access_was_granted(&follower->route->peer, credentials, credentials->user_namespace))
            revoke_follower(router, process, follower);
    }
}
