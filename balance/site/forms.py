"""The forms for signing up, signing in and submitting."""

import re
from pathlib import PurePath
from typing import Any

from django import forms
from django.contrib.auth import forms as accounts

from balance.agents import sandboxed
from balance.errors import InputError
from balance.site import guards, options, uploads
from balance.site.uploads import MAX_BYTES

SIGN_UPS_AN_HOUR = 200  # from one address, which a whole class may share
TRIES_AT_A_NAME, TRIES_FROM_AN_ADDRESS, TRY_SECONDS = 10, 300, 600


class SignUp(accounts.UserCreationForm):
    """The sign-up form. It allows only ASCII names, so that nobody can imitate another's."""

    username = forms.RegexField(
        r"\A[A-Za-z0-9_.-]*[A-Za-z0-9][A-Za-z0-9_.-]*\Z",
        max_length=30,
        label="Name",
        help_text="Everyone will see it.",
        error_messages={"invalid": "Use letters from a to z, digits, and . - _ only."},
    )

    def __init__(self, request: Any, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._address = request.META.get("REMOTE_ADDR", "")
        self.fields["password1"].help_text = "At least 8 characters, and not a common one."
        self.fields["password2"].help_text = ""

    def clean(self) -> Any:
        if guards.is_too_often(SIGN_UPS_AN_HOUR, 3600, "sign up", self._address):
            raise forms.ValidationError("Too many accounts have been made from here. Try again in an hour.")
        return super().clean()


class SignIn(accounts.AuthenticationForm):
    """The sign-in form. It limits the rate of tries, so that passwords cannot be guessed quickly."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.fields["username"].label = "Name"

    def clean(self) -> Any:
        address, name = self.request.META.get("REMOTE_ADDR", ""), self.cleaned_data.get("username", "")
        tries = ((TRIES_AT_A_NAME, (address, name)), (TRIES_FROM_AN_ADDRESS, (address,)))
        if any(guards.is_too_often(most, TRY_SECONDS, "sign in", *what) for most, what in tries):
            raise forms.ValidationError("There have been too many tries. Wait ten minutes.")
        cleaned = super().clean()
        if self.get_user():
            guards.forget("sign in", address, name)
        return cleaned


class Submit(forms.Form):
    """The upload form. It checks a file's type, size and encoding, and runs nothing."""

    file = forms.FileField(label="Your entry", widget=forms.FileInput({"accept": ",".join(MAX_BYTES)}))

    def clean_file(self) -> tuple[str, bytes]:
        """Return the file's name and content."""
        file = self.cleaned_data["file"]
        name = re.sub(r"[\x00-\x1f\x7f]", "", file.name)[-100:]
        kind, no_sandbox = PurePath(name).suffix.lower(), options.current().about.no_sandbox
        try:
            if kind not in MAX_BYTES:
                raise InputError("An entry is a .py file, an .ipynb notebook, or a trained agent as a .zip.")
            if no_sandbox and kind != uploads.AGENT:
                raise InputError(
                    f"This site takes only trained agents, since it has no sandbox: {no_sandbox}."
                )
            if file.size > MAX_BYTES[kind]:
                raise InputError(f"A {kind} file may be {MAX_BYTES[kind] // 10**6} MB. Make it smaller.")
            content = file.read()
            if kind == uploads.NOTEBOOK:
                sandboxed.cells(uploads.text_of(content))
            elif kind == uploads.BOT:
                uploads.text_of(content)
        except InputError as error:
            raise forms.ValidationError(str(error)) from None
        return name, content
