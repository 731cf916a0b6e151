import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Connection",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("integration", models.CharField(max_length=100)),
                ("name", models.CharField(max_length=100)),
                ("slug", models.SlugField()),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("active", "Active"),
                            ("paused", "Paused"),
                            ("needs_authorization", "Needs authorization"),
                            ("needs_settings", "Needs settings"),
                            ("unavailable", "Unavailable"),
                        ],
                        default="active",
                        max_length=20,
                    ),
                ),
                ("is_exclusive", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("encrypted_settings", models.TextField()),
                ("version", models.CharField(default="", max_length=32)),
                ("generation", models.PositiveIntegerField(default=0)),
                ("encrypted_cursor", models.TextField(default="")),
                ("ca_certificate", models.TextField(default="")),
                ("reach", models.CharField(max_length=10)),
                ("authorization_problem", models.TextField(default="")),
                ("renewal_due_at", models.DateTimeField(db_index=True, null=True)),
                ("renewal_lease", models.CharField(default="", max_length=32)),
                ("renewal_lease_ends_at", models.DateTimeField(null=True)),
                ("catalogue_digest", models.CharField(default="", max_length=64)),
                ("schedule", models.CharField(default="1h", max_length=100)),
                ("time_zone", models.CharField(default="UTC", max_length=64)),
                ("full_every_hours", models.PositiveIntegerField(default=24)),
                ("next_run_at", models.DateTimeField(db_index=True, null=True)),
                ("full_started_at", models.DateTimeField(null=True)),
                ("failures", models.PositiveIntegerField(default=0)),
                ("checked_at", models.DateTimeField(null=True)),
                ("check_kind", models.CharField(default="", max_length=20)),
                ("check_detail", models.TextField(default="")),
            ],
        ),
        migrations.CreateModel(
            name="DataSet",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("slug", models.SlugField(unique=True)),
                ("writes_stopped", models.BooleanField(default=False)),
                ("audit_days", models.PositiveSmallIntegerField(default=90)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.CreateModel(
            name="Installation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.CharField(default="", max_length=32)),
                ("key_fingerprint", models.CharField(default="", max_length=16)),
                ("setup_token_hash", models.CharField(default="", max_length=64)),
                ("worker_seen_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="SignIns",
            fields=[
                ("account", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("attempts", models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="Catalogue",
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
                ("attempted_at", models.DateTimeField(null=True)),
                ("listed_at", models.DateTimeField(null=True)),
                ("error", models.TextField(default="")),
                ("tools", models.JSONField(default=dict)),
                ("reviewed", models.JSONField(default=dict)),
                ("classified", models.JSONField(default=dict)),
                ("skipped", models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="Authorization",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("state_hash", models.CharField(max_length=64, unique=True)),
                ("version", models.CharField(max_length=32)),
                ("expires_at", models.DateTimeField()),
                ("encrypted_client", models.TextField()),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "connection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to="integrations.connection"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Feed",
            fields=[
                (
                    "data_set",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="integrations.dataset",
                    ),
                ),
                ("head", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.AddField(
            model_name="connection",
            name="data_set",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="connections",
                to="integrations.dataset",
            ),
        ),
        migrations.CreateModel(
            name="Call",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField()),
                ("caller", models.CharField(max_length=150)),
                (
                    "via",
                    models.CharField(
                        choices=[
                            ("rest", "REST"),
                            ("mcp", "MCP"),
                            ("python", "Python"),
                            ("page", "Page"),
                        ],
                        max_length=10,
                    ),
                ),
                ("agent_id", models.BigIntegerField(null=True)),
                ("user_id", models.BigIntegerField(null=True)),
                ("key_id", models.BigIntegerField(null=True)),
                ("connection_id", models.BigIntegerField(null=True)),
                ("connection_name", models.CharField(max_length=100)),
                ("tool", models.TextField()),
                ("writes", models.BooleanField()),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("pending", "Pending"),
                            ("denied", "Denied"),
                            ("expired", "Expired"),
                            ("unknown", "Unknown"),
                        ],
                        max_length=10,
                    ),
                ),
                ("duration_ms", models.PositiveIntegerField(default=0)),
                ("error_kind", models.CharField(default="", max_length=20)),
                ("error_message", models.TextField(default="")),
                ("evidence", models.TextField(default="")),
                ("truncated", models.BooleanField(default=False)),
                ("target", models.TextField(default="")),
                ("pin", models.CharField(default="", max_length=64)),
                ("request_hash", models.CharField(default="", max_length=64)),
                ("idempotency_hash", models.CharField(default="", max_length=64)),
                ("decided_by", models.CharField(default="", max_length=150)),
                ("started_at", models.DateTimeField(null=True)),
                ("expires_at", models.DateTimeField(null=True)),
                ("undo_of", models.UUIDField(null=True)),
                ("is_undone", models.BooleanField(default=False)),
                ("encrypted_undo", models.TextField(default="")),
                ("has_blocks", models.BooleanField(default=False)),
                ("arguments", models.JSONField()),
                ("encrypted_arguments", models.TextField(default="")),
                ("result", models.JSONField(null=True)),
                (
                    "data_set",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="calls",
                        to="integrations.dataset",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Agent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("searches_tools", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "data_set",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="agents",
                        to="integrations.dataset",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Finding",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("fingerprint", models.CharField(max_length=64)),
                ("category", models.TextField()),
                ("kind", models.TextField()),
                ("target", models.TextField()),
                ("cause", models.TextField()),
                (
                    "severity",
                    models.CharField(
                        choices=[
                            ("critical", "Critical"),
                            ("warning", "Warning"),
                            ("info", "Info"),
                        ],
                        max_length=10,
                    ),
                ),
                ("summary", models.TextField()),
                ("evidence", models.JSONField(default=dict)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("acknowledged", "Acknowledged"),
                            ("resolved", "Resolved"),
                        ],
                        default="open",
                        max_length=12,
                    ),
                ),
                ("first_seen", models.DateTimeField()),
                ("last_seen", models.DateTimeField()),
                ("opened_at", models.DateTimeField()),
                ("times_opened", models.PositiveIntegerField(default=1)),
                ("resolved_at", models.DateTimeField(null=True)),
                ("acknowledged_at", models.DateTimeField(null=True)),
                ("acknowledged_by", models.TextField(default="")),
                (
                    "connection",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="findings",
                        to="integrations.connection",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Grant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("integration_type", models.CharField(default="", max_length=100)),
                ("tools", models.JSONField(default=dict)),
                ("exceptions", models.JSONField(default=dict)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="grants",
                        to="integrations.agent",
                    ),
                ),
                (
                    "connection",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="integrations.connection",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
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
                        max_length=10,
                    ),
                ),
                (
                    "data_set",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to="integrations.dataset",
                    ),
                ),
                (
                    "group",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, to="auth.group"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Record",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("sequence", models.BigIntegerField(default=0)),
                ("external_id", models.TextField()),
                ("content_hash", models.CharField(max_length=32)),
                (
                    "missing",
                    models.PositiveSmallIntegerField(
                        choices=[(0, "No"), (1, "Proposed"), (2, "Held")], default=0
                    ),
                ),
                ("deleted_at", models.DateTimeField(null=True)),
                ("deleted_by_run", models.BigIntegerField(null=True)),
                ("updated_at", models.DateTimeField(null=True)),
                ("synced_at", models.DateTimeField()),
                ("version", models.TextField(default="")),
                ("title", models.TextField()),
                ("url", models.TextField()),
                ("data", models.JSONField(null=True)),
                ("text", models.TextField()),
                (
                    "connection",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="records",
                        to="integrations.connection",
                    ),
                ),
                (
                    "data_set",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="records",
                        to="integrations.dataset",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("succeeded", "Succeeded"),
                            ("partial", "Partial"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        db_index=True,
                        default="queued",
                        max_length=10,
                    ),
                ),
                ("full", models.BooleanField(default=False)),
                ("dry_run", models.BooleanField(default=False)),
                ("is_scheduled", models.BooleanField(default=False)),
                ("has_checkpoint", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("added", models.PositiveIntegerField(default=0)),
                ("changed", models.PositiveIntegerField(default=0)),
                ("unchanged", models.PositiveIntegerField(default=0)),
                ("deleted", models.PositiveIntegerField(default=0)),
                ("skipped", models.PositiveIntegerField(default=0)),
                ("held", models.PositiveIntegerField(default=0)),
                ("held_of", models.PositiveIntegerField(default=0)),
                ("skipped_items", models.JSONField(default=list)),
                ("error_kind", models.CharField(default="", max_length=20)),
                ("detail", models.TextField(default="")),
                ("lease", models.CharField(default="", max_length=32)),
                ("lease_expires_at", models.DateTimeField(null=True)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                (
                    "connection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runs",
                        to="integrations.connection",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Tombstone",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("connection_id", models.BigIntegerField()),
                ("sequence", models.BigIntegerField()),
                ("external_id", models.TextField()),
                (
                    "data_set",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="integrations.dataset",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ApiKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("prefix", models.CharField(max_length=12)),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "agent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="keys",
                        to="integrations.agent",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="api_keys",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("user", None), ("agent", None), _connector="XOR"),
                        name="key_is_users_or_agents",
                    )
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="connection",
            constraint=models.UniqueConstraint(
                fields=("data_set", "slug"), name="connection_slug_is_unique"
            ),
        ),
        migrations.AddConstraint(
            model_name="connection",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_exclusive", True)),
                fields=("data_set", "integration"),
                name="one_connection_if_exclusive",
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(fields=["data_set", "id"], name="calls_of_data_set"),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                condition=models.Q(("status", "pending")),
                fields=["data_set", "expires_at"],
                name="pending_calls",
            ),
        ),
        migrations.AddConstraint(
            model_name="call",
            constraint=models.UniqueConstraint(
                condition=models.Q(("idempotency_hash__gt", "")),
                fields=("idempotency_hash",),
                name="one_call_per_idempotency_key",
            ),
        ),
        migrations.AddConstraint(
            model_name="call",
            constraint=models.UniqueConstraint(
                condition=models.Q(
                    ("undo_of__isnull", False), models.Q(("status", "failed"), _negated=True)
                ),
                fields=("undo_of",),
                name="one_undo_per_call",
            ),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(
                condition=models.Q(("status", "resolved"), _negated=True),
                fields=["connection"],
                name="unresolved_findings",
            ),
        ),
        migrations.AddConstraint(
            model_name="finding",
            constraint=models.UniqueConstraint(
                fields=("connection", "fingerprint"), name="one_finding_per_condition"
            ),
        ),
        migrations.AddConstraint(
            model_name="grant",
            constraint=models.CheckConstraint(
                condition=models.Q(("connection", None), ("integration_type", ""), _connector="OR"),
                name="grant_has_one_target",
            ),
        ),
        migrations.AddConstraint(
            model_name="grant",
            constraint=models.UniqueConstraint(
                fields=("agent", "connection"), name="one_grant_per_connection"
            ),
        ),
        migrations.AddConstraint(
            model_name="grant",
            constraint=models.UniqueConstraint(
                condition=models.Q(("connection", None)),
                fields=("agent", "integration_type"),
                name="one_grant_per_type",
            ),
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.CheckConstraint(
                condition=models.Q(("user", None), ("group", None), _connector="XOR"),
                name="membership_is_user_or_group",
            ),
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.UniqueConstraint(
                fields=("data_set", "user"), name="one_role_per_user"
            ),
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.UniqueConstraint(
                fields=("data_set", "group"), name="one_role_per_group"
            ),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(fields=["data_set", "sequence", "id"], name="records_in_feed_order"),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(
                condition=models.Q(("deleted_at", None)),
                fields=["connection", "id"],
                name="live_records",
            ),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(
                condition=models.Q(("missing__gt", 0)),
                fields=["connection"],
                name="missing_records",
            ),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(
                condition=models.Q(("deleted_at__isnull", False)),
                fields=["deleted_at"],
                name="deleted_records",
            ),
        ),
        migrations.AddConstraint(
            model_name="record",
            constraint=models.UniqueConstraint(
                fields=("connection", "external_id"), name="one_record_per_item"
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
            model_name="tombstone",
            index=models.Index(
                fields=["data_set", "sequence", "id"], name="tombstones_in_feed_order"
            ),
        ),
    ]
