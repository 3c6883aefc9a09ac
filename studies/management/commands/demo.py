from django.urls import reverse

from studies.management.base import demo_login, progress_bar
from studies.management.commands import serve
from studies.management.demo_studies import DEMOS, FIRST, is_ready, start_demos
from studies.management.supervisor import Address


class Command(serve.Command):
    help = "Add demo studies, simulated participants and a login, then serve."

    def prepare(self, address: Address) -> list[str]:
        user, password = demo_login()
        with progress_bar(f"Generating {FIRST}") as progress:
            start_demos(user, progress)
        # The participants' own addresses, since the admin's would load all its libraries.
        links = [
            address.url
            + reverse("player", "observer_site.participant_urls", [slug])
            + "  (once a worker has made it)" * (not is_ready(slug))
            for slug in DEMOS
        ]
        return [
            f"  Take part    {links[0]}",
            *(f"               {link}" for link in links[1:]),
            f"  Admin        {address.url}/admin/",
            f"  Username     {user.username}",
            f"  Password     {password or '(the one that you set)'}",
        ]
