"""The integration and its tools."""

import asyncio
from collections.abc import Iterable, Iterator
from typing import Any

from integrations import sdk
from integrations.sdk import (
    IntegrationError,
    Limit,
    Observation,
    capped,
    capped_evidence,
    inventory_record,
    tool,
)

from . import checks, shaping
from .rpc import NOT_ADMINISTRATOR, Rpc
from .settings import OpenMediaVaultSettings
from .shaping import Json


class OpenMediaVault(sdk.InfrastructureMonitor):
    """Watch the filesystems, disks and services of a NAS. It changes nothing."""

    TYPE = INTEGRATION_TYPE_ID = "openmediavault"
    NAME = "OpenMediaVault"
    CONFIGURATION_ARGS: Any = OpenMediaVaultSettings
    SETUP_STEPS = (
        "On the NAS, create a user for Tidegate alone, in the group `openmediavault-admin`, with "
        "no second factor. There is no read-only role, but Tidegate only reads.",
        "Give that user no email address, or each run may send a mail about its sign-in.",
        "Enter the address of the web interface, and that user's name and password. Take care: "
        "three wrong passwords in five minutes lock the account.",
        "Press Test connection, and then Save.",
    )

    def __init__(self) -> None:
        self.settings: OpenMediaVaultSettings = self.CONFIGURATION_ARGS
        self.rpc = Rpc(self.http, self.settings, self.signing_in)

    def instance_name(self) -> str:
        return self.settings.url.host or self.NAME

    def verify(self) -> str:
        self.rpc.sign_in(is_test=True)
        return "{hostname}, OpenMediaVault {version}".format_map(self.system())

    async def aclose(self) -> None:
        await asyncio.to_thread(self.rpc.sign_out)

    def checks(self) -> Iterator[sdk.Check]:
        self.rpc.sign_in()  # If this fails, no check tries it again.
        yield "system", self._check_system
        yield "filesystems", self._check_filesystems
        yield "disks", self._check_disks
        yield "shared folders", self._check_shared_folders
        yield "services", lambda: checks.services(self._services())
        self.rpc.sign_out()

    def _check_system(self) -> Iterable[Observation]:
        system = self.system()
        return [inventory_record("System", system["hostname"], system, "version", "kernel")]

    def _check_filesystems(self) -> Iterable[Observation]:
        return checks.filesystems(self._filesystems(), self.settings.full_percent)

    def _check_disks(self) -> Iterator[Observation]:
        disks = self._disks()
        for disk in disks:
            yield inventory_record("Disk", disk["name"], disk, "device", "model", "size_bytes")
        if self.settings.let_disks_sleep and any(map(checks.is_asleep, disks)):
            yield sdk.Unobserved(reason="SMART is not read while a disk sleeps.")
        else:
            yield from checks.smart(self._smart(), self.settings.removed_disks)

    def _check_shared_folders(self) -> Iterator[Observation]:
        for folder in self._shared_folders():
            yield inventory_record("Shared folder", folder["name"], folder, "path", "device")

    @tool(
        writes=False,
        use_cases=["Is the NAS busy?", "Does it need updates or a restart?"],
        evidence="{0[hostname]} runs OpenMediaVault {0[version]}.".format,
    )
    def system(self) -> Json:
        """Check the NAS. Returns its version, uptime, load, memory and pending updates."""
        reply = self.rpc.read("System.getInformation")
        if not isinstance(reply, dict) or "version" not in reply:
            raise IntegrationError("auth", NOT_ADMINISTRATOR)  # Others get only name and time.
        return shaping.system(reply)

    @tool(
        writes=False, use_cases=["How much space is left?"], evidence=capped_evidence("filesystem")
    )
    def filesystems(self, limit: Limit = 50) -> Json:
        """List filesystems, missing ones too. Returns each one's state, size and use.

        Args:
            limit: The most filesystems to return.
        """
        return capped("filesystems", self._filesystems(), limit)

    @tool(writes=False, use_cases=["Is a disk failing, or hot?"], evidence=capped_evidence("disk"))
    def disks(self, smart: bool = False, limit: Limit = 50) -> Json:
        """List disks. Returns each one's serial number as its name, model, size and temperature.

        Args:
            smart: Also give the SMART verdict, GOOD or BAD_... This may wake sleeping disks.
            limit: The most disks to return.
        """
        return capped("disks", self._smart() if smart else self._disks(), limit)

    @tool(
        writes=False,
        use_cases=["Where is a share stored?"],
        evidence=capped_evidence("shared folder"),
    )
    def shared_folders(self, limit: Limit = 50) -> Json:
        """List shared folders. Returns each one's name, device and path on that device.

        Args:
            limit: The most folders to return.
        """
        return capped("shared_folders", self._shared_folders(), limit)

    @tool(
        writes=False, use_cases=["Is SMB, NFS or SSH running?"], evidence=capped_evidence("service")
    )
    def services(self, limit: Limit = 50) -> Json:
        """List services. Returns whether each is enabled and whether it is running.

        Args:
            limit: The most services to return.
        """
        return capped("services", self._services(), limit)

    def _filesystems(self) -> list[Json]:
        return [*map(shaping.filesystem, self.rpc.rows("FileSystemMgmt.getList"))]

    def _disks(self) -> list[Json]:
        return [*map(shaping.disk, self.rpc.rows("DiskMgmt.enumerateDevices"))]

    def _smart(self) -> list[Json]:
        return [*map(shaping.disk_health, self.rpc.rows("Smart.getList"))]

    def _shared_folders(self) -> list[Json]:
        return [*map(shaping.shared_folder, self.rpc.rows("ShareMgmt.enumerateSharedFolders"))]

    def _services(self) -> list[Json]:
        return [*map(shaping.service, self.rpc.rows("Services.getStatus"))]
