import django.db.models.deletion
import django.db.models.functions.text
from django.conf import settings
from django.db import migrations, models

from ._triggers import RESTORE_TRIGGERS


class Migration(migrations.Migration):
    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("integrations", "0002_search"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Channel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("kinds", models.JSONField(default=list)),
                ("encrypted_url", models.TextField()),
                ("service", models.CharField(default="", max_length=40)),
                ("reach", models.CharField(default="public", max_length=10)),
                ("next_try_at", models.DateTimeField(null=True)),
                ("lease", models.CharField(default="", max_length=32)),
                ("tried_at", models.DateTimeField(null=True)),
                ("error", models.TextField(default="")),
                ("failures", models.PositiveIntegerField(default=0)),
                ("given_up", models.PositiveIntegerField(default=0)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Checkup",
            fields=[
                (
                    "connection",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="integrations.connection",
                    ),
                ),
                ("due_at", models.DateTimeField(db_index=True)),
                ("has_failed", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("data_set_name", models.CharField(default="", max_length=100)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("actor", models.CharField(max_length=150)),
                ("actor_key", models.CharField(default="", max_length=150)),
                ("action", models.CharField(max_length=40)),
                ("subject", models.TextField()),
                ("details", models.JSONField(default=dict)),
                ("searched_text", models.TextField(default="")),
            ],
        ),
        migrations.CreateModel(
            name="Guest",
            fields=[
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="guest",
                        serialize=False,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Invitation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("token_hash", models.CharField(max_length=64, unique=True)),
                ("name", models.CharField(max_length=100)),
                (
                    "standing",
                    models.CharField(
                        choices=[
                            ("guest", "Guest"),
                            ("regular", "Regular"),
                            ("superuser", "Administrator"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("viewer", "Viewer"),
                            ("operator", "Operator"),
                            ("admin", "Admin"),
                        ],
                        default="",
                        max_length=10,
                    ),
                ),
                ("expires_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="LastSuccess",
            fields=[
                (
                    "connection",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="last_success",
                        serialize=False,
                        to="integrations.connection",
                    ),
                ),
                ("at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Notice",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("approval", "A call waits for approval"),
                            ("sync", "A sync starts failing"),
                            ("reconnect", "A connection needs reconnecting"),
                            ("finding", "A finding opens"),
                            ("test", "A scheduled test starts failing"),
                            ("recovery", "A failing connection works again"),
                        ],
                        max_length=10,
                    ),
                ),
                ("cause", models.CharField(max_length=36)),
                ("text", models.TextField()),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("sent", "Sent"),
                            ("given_up", "Given Up"),
                            ("over", "Over"),
                        ],
                        db_index=True,
                        default="waiting",
                        max_length=10,
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("lease", models.CharField(default="", max_length=32)),
            ],
        ),
        migrations.CreateModel(
            name="PasswordReset",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RateWindow",
            fields=[
                ("line", models.BigIntegerField(primary_key=True, serialize=False)),
                ("ends_at", models.FloatField()),
                ("requests", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("hour", models.PositiveIntegerField()),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("calls", "Calls"),
                            ("durations", "Durations"),
                            ("milliseconds", "Milliseconds"),
                            ("runs", "Runs"),
                            ("records", "Records"),
                        ],
                        max_length=12,
                    ),
                ),
                ("label", models.CharField(max_length=12)),
                ("amount", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Uncounted",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("call_id", models.UUIDField(null=True)),
                ("run_id", models.BigIntegerField(null=True)),
            ],
        ),
        migrations.AddField(
            model_name="apikey",
            name="expires_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="apikey",
            name="first_of_family",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="apikey",
            name="first_of_line",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="apikey",
            name="last_used_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="apikey",
            name="lifetime",
            field=models.DurationField(null=True),
        ),
        migrations.AddField(
            model_name="apikey",
            name="name",
            field=models.CharField(default="", max_length=100),
        ),
        migrations.AddField(
            model_name="apikey",
            name="requests_per_minute",
            field=models.PositiveIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="apikey",
            name="rotated_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="call",
            name="checked_by",
            field=models.CharField(default="", max_length=150),
        ),
        migrations.AddField(
            model_name="connection",
            name="max_calls",
            field=models.PositiveSmallIntegerField(default=256),
        ),
        migrations.AddField(
            model_name="installation",
            name="epoch",
            field=models.CharField(default="", max_length=8),
        ),
        # On PostgreSQL, dropping a column's own index would take this one with it.
        migrations.RemoveConstraint(model_name="run", name="one_active_run_per_connection"),
        migrations.AlterField(
            model_name="run",
            name="connection",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="runs",
                to="integrations.connection",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status__in", ["queued", "running"])),
                fields=("connection",),
                name="one_active_run_per_connection",
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                condition=models.Q(("agent_id", 0), _negated=True),
                fields=["data_set", "agent_id", "id"],
                name="calls_of_agent",
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                condition=models.Q(("connection_id", 0), _negated=True),
                fields=["data_set", "connection_id", "id"],
                name="calls_of_connection",
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                models.F("data_set"),
                models.Func("tool", template="lower(substr(%(expressions)s, 1, 64))"),
                models.F("id"),
                name="calls_of_tool",
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                condition=models.Q(("status", "succeeded"), _negated=True),
                fields=["data_set", "status", "id"],
                name="unsuccessful_calls",
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                condition=models.Q(("writes", True)),
                fields=["data_set", "id"],
                name="writing_calls",
            ),
        ),
        migrations.AddIndex(
            model_name="connection",
            index=models.Index(
                fields=["data_set", "integration", "status", "id"], name="connections_of_kind"
            ),
        ),
        migrations.AddIndex(
            model_name="connection",
            index=models.Index(
                models.F("data_set"),
                django.db.models.functions.text.Lower("name"),
                models.F("id"),
                name="connections_by_name",
            ),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(
                models.Func(
                    models.Func(
                        "status",
                        template="CASE %(expressions)s WHEN 'open' THEN 0 WHEN 'acknowledged' THEN 3 ELSE 6 END",
                    ),
                    models.Func(
                        "severity",
                        template="CASE %(expressions)s WHEN 'critical' THEN 0 WHEN 'warning' THEN 1 ELSE 2 END",
                    ),
                    arg_joiner=" + ",
                    output_field=models.IntegerField(),
                    template="(%(expressions)s)",
                ),
                models.OrderBy(models.F("opened_at"), descending=True),
                models.F("id"),
                name="findings_by_urgency",
            ),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(
                condition=models.Q(("deleted_at", None)),
                fields=["data_set", "id"],
                name="live_in_data_set",
            ),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(
                condition=models.Q(("deleted_at__isnull", False)),
                fields=["data_set", "deleted_at", "id"],
                name="deleted_in_data_set",
            ),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(
                condition=models.Q(("deleted_at__isnull", False)),
                fields=["connection", "deleted_at", "id"],
                name="deleted_of_connection",
            ),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(
                condition=models.Q(("deleted_by_run__isnull", False)),
                fields=["deleted_by_run"],
                name="deleted_by_run",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["connection", "id"], name="runs_of_connection"),
        ),
        migrations.AddField(
            model_name="channel",
            name="data_set",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="channels",
                to="integrations.dataset",
            ),
        ),
        migrations.AddField(
            model_name="event",
            name="data_set",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="events",
                to="integrations.dataset",
            ),
        ),
        migrations.AddField(
            model_name="invitation",
            name="data_set",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="invitations",
                to="integrations.dataset",
            ),
        ),
        migrations.AddField(
            model_name="invitation",
            name="maker",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="invitations",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="notice",
            name="channel",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="notices",
                to="integrations.channel",
            ),
        ),
        migrations.AddField(
            model_name="passwordreset",
            name="maker",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="passwordreset",
            name="user",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="password_reset",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="tally",
            name="data_set",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="tallies",
                to="integrations.dataset",
            ),
        ),
        migrations.AddConstraint(
            model_name="notice",
            constraint=models.UniqueConstraint(
                fields=("channel", "kind", "cause"), name="one_notice_per_cause"
            ),
        ),
        migrations.AddConstraint(
            model_name="tally",
            constraint=models.UniqueConstraint(
                fields=("hour", "data_set", "kind", "label"), name="one_tally_per_hour"
            ),
        ),
        RESTORE_TRIGGERS,
    ]
