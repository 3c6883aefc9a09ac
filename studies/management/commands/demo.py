from django.urls import reverse

from studies.management.base import demo_login, progress_bar
from studies.management.commands import serve
from studies.management.demo_studies import demos, is_ready, start_demos
from studies.management.supervisor import Address


class Command(serve.Command):
    help = "Add demo studies, simulated participants and a login, then serve."

    def prepare(self, address: Address) -> list[str]:
        user, password = demo_login()
        with progress_bar("Generating the first demo study") as progress:
            start_demos(user, progress)
        lines: list[str] = []
        for slug in demos():
            # This asks the participants' URLs alone, since the admin's would load all its libraries.
            link = address.url + reverse("player", "observer_site.participant_urls", [slug])
            label = "" if lines else "Take part"
            remark = "" if is_ready(slug) else "  (once a worker has made it)"
            lines.append(f"  {label:13}{link}{remark}")
        return [
            *lines,
            f"  Admin        {address.url}/admin/",
            f"  Username     {user.username}",
            f"  Password     {password or '(the one that you set)'}",
        ]
