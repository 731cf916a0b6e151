from a2wsgi import WSGIMiddleware

from .wsgi import application as django_application

# Django runs on a pool of threads, which keeps their database connections open between requests.
application = WSGIMiddleware(django_application, workers=16)
