"""A real SMTP server on loopback that keeps what it gets."""

from email import message_from_bytes, policy

from aiosmtpd.controller import Controller

from tests.support.programs import free_port


class MailServer:
    def __init__(self):
        self.port = free_port()
        self.mails = []
        self.refusals = {}

    def __enter__(self):
        self.controller = Controller(self, hostname="127.0.0.1", port=self.port, ready_timeout=30)
        self.controller.start()
        return self

    def __exit__(self, *_):
        self.controller.stop()

    def configure(self, settings):
        """These settings, sending through this server."""
        mail = {"smtp_host": "127.0.0.1", "smtp_port": self.port, "smtp_security": "none"}
        return settings.model_copy(update=mail | {"mail_from": "prices@site.example"})

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        if address in self.refusals:
            return self.refusals[address]
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.mails.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"
