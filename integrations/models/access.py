from django.contrib.auth.models import Group, User
from django.db import models
from django.db.models import Q


class DataSet(models.Model):
    name = models.CharField(max_length=100)
    slug = models.SlugField(unique=True)
    writes_stopped = models.BooleanField(default=False)
    audit_days = models.PositiveSmallIntegerField(default=90)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name


class Role(models.TextChoices):
    """Each role can do all that the ones before it can."""

    VIEWER = "viewer"
    OPERATOR = "operator"
    ADMIN = "admin"

    @property
    def rank(self) -> int:
        return list(Role).index(self)


class Membership(models.Model):
    data_set = models.ForeignKey(DataSet, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, null=True)
    group = models.ForeignKey(Group, models.CASCADE, null=True)
    role = models.CharField(max_length=10, choices=Role)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(user=None) ^ Q(group=None), name="membership_is_user_or_group"
            ),
            models.UniqueConstraint(fields=["data_set", "user"], name="one_role_per_user"),
            models.UniqueConstraint(fields=["data_set", "group"], name="one_role_per_group"),
        ]

    def __str__(self) -> str:
        return str(self.user or self.group)


class Agent(models.Model):
    data_set = models.ForeignKey(DataSet, models.CASCADE, related_name="agents")
    name = models.CharField(max_length=100)
    # Instead of every tool, it is shown three: search, describe and call.
    searches_tools = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name

    @property
    def has_all_connections(self) -> bool:
        return any(grant.covers_everything for grant in self.grants.all())

    @property
    def working_keys(self) -> int:
        return sum(not key.is_expired for key in self.keys.all())


class Policy(models.TextChoices):
    ALLOW = "allow"
    ASK = "ask"
    DENY = "deny"


class Grant(models.Model):
    """What an agent may use: a connection, a type or, naming neither, the whole data set."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="grants")
    connection = models.ForeignKey("Connection", models.CASCADE, null=True)
    integration_type = models.CharField(max_length=100, default="")
    # A policy by tool. Other tools follow a wider grant, or else reads are allowed and writes ask.
    tools = models.JSONField(default=dict)
    # By tool: the superuser who let a write with no undo run unattended, when, why, and its pin.
    exceptions = models.JSONField(default=dict)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(connection=None) | Q(integration_type=""), name="grant_has_one_target"
            ),
            models.UniqueConstraint(
                fields=["agent", "connection"], name="one_grant_per_connection"
            ),
            models.UniqueConstraint(
                fields=["agent", "integration_type"],
                condition=Q(connection=None),
                name="one_grant_per_type",
            ),
        ]

    def __str__(self) -> str:
        return str(self.connection or self.integration_type or "the whole data set")

    @property
    def covers_everything(self) -> bool:
        return self.connection_id is None and not self.integration_type
