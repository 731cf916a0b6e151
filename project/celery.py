from celery import Celery

app = Celery("tidegate")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.conf.update(
    imports=["integrations.tasks"],
    beat_schedule={"sweep": {"task": "integrations.sweep", "schedule": 15}},
    task_ignore_result=True,
    worker_hijack_root_logger=False,
)
app.set_default()
