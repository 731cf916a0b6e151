"""What a person does in more than one test."""


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def follow(scope, name):
    scope.get_by_role("link", name=name, exact=True).click()


def field(scope, label):
    return scope.get_by_label(label, exact=True)


def start_a_data_set(page, tidegate):
    page.goto(tidegate.setup_link)
    field(page, "User name").fill(tidegate.username)
    field(page, "Password").fill(tidegate.password)
    field(page, "Password again").fill(tidegate.password)
    press(page, "Create administrator")
    page.wait_for_url(f"{tidegate.url}/")
    field(page, "Name").fill("Handbook")
    press(page, "Create data set")


def choose_integration(page, type_name, name):
    follow(page, "Add connection")
    follow(page.get_by_role("region", name=type_name), name)
    page.wait_for_load_state()
