"""The faults, in an order that the seed decides."""

import threading
import time

AIM_SECONDS = 10
# A kill at any moment, or just after the other system has acted and before it has replied.
KILLS = {
    "at random": None,
    "during a write": ("pay", ""),
    "during a sync": ("changes", ""),
    "during a renewal with grace": ("token", "lenient"),
    "during a renewal without grace": ("token", "strict"),
}
RESTARTS = ["PostgreSQL crash", "Redis crash", "PostgreSQL restart"]


def plan(kills, restarts, chance):
    """Half of the kills are aimed."""
    aimed = [name for name, aim in KILLS.items() if aim]
    faults = [aimed[n // 2 % len(aimed)] if n % 2 == 0 else "at random" for n in range(kills)]
    faults += [RESTARTS[n % len(RESTARTS)] for n in range(restarts)]
    chance.shuffle(faults)
    return faults


def inflict(fault, cluster, upstream, chance):
    """Gives the fault that happened: a kill that finds no such moment is made at random."""
    pause, outage, victim = chance.uniform(0.5, 2), chance.uniform(1, 4), chance.random()
    cluster.wait_for(len(cluster.hosts) - 1)
    time.sleep(pause)
    if fault == "Redis crash":
        cluster.stop_redis()
        time.sleep(outage)
        cluster.start_redis()
    elif fault in RESTARTS:
        # While a write is out, so that its outcome has nowhere to go.
        _at(upstream, "pay", "", lambda pid: not cluster.stop_postgres(crash="crash" in fault))
        cluster.stop_postgres(crash="crash" in fault)
        time.sleep(outage)
        cluster.start_postgres()
    elif not (KILLS[fault] and _at(upstream, *KILLS[fault], cluster.kill)):
        up = [host for host in cluster.hosts if host.is_up]
        cluster.kill(up[int(victim * len(up))].process.pid)
        return "at random"
    return fault


def _at(upstream, wanted, prefix, strike):
    """Strike once, at the next such request. Gives whether one came."""
    lock, over, struck = threading.Lock(), threading.Event(), []

    def before_reply(action, account, pid):
        if action == wanted and account.name.startswith(prefix):
            with lock:
                if not over.is_set() and strike(pid):
                    struck.append(pid)
                    over.set()

    upstream.before_reply = before_reply
    over.wait(AIM_SECONDS)
    with lock:
        over.set()
    return bool(struck)
