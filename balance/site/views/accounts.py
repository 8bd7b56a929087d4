"""The views for account holders: signing up, submitting, challenging and organising."""

import io
from typing import Any

from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.db import IntegrityError
from django.http import FileResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from balance.errors import InputError
from balance.site import actions, forms, options, uploads
from balance.site.models import WAITING, Entrant, League, Match, Submission, Upload


def sign_up(request: Any) -> Any:
    """Make an account, and sign in with it."""
    form = forms.SignUp(request, request.POST if request.method == "POST" else None)
    try:
        if form.is_valid():
            login(request, form.save())
            return redirect("entries")
    except IntegrityError:  # two people asked for the name at once
        form.add_error("username", "That name has just been taken.")
    return render(request, "site/form.html", {"form": form, "title": "Sign up"})


@never_cache
@login_required
def entries(request: Any) -> Any:
    """Show the upload form and the bots that the user has submitted, and handle a new upload."""
    form = forms.Submit(request.POST, request.FILES) if request.method == "POST" else forms.Submit()
    try:
        if form.is_valid():
            return redirect("submission", actions.submit(request.user, *form.cleaned_data["file"]).pk)
    except InputError as error:
        form.add_error(None, str(error))
    own = Submission.objects.filter(entrant__user=request.user)
    facts = {
        "form": form,
        "is_open": League.objects.get().is_open,
        "versions": own.select_related("entrant").order_by("-version"),
        "megabytes": {kind[1:]: size // 10**6 for kind, size in uploads.MAX_BYTES.items()},
        "an_hour": actions.UPLOADS_AN_HOUR,
    }
    return render(request, "site/entries.html", facts)


@never_cache
@login_required
def submission(request: Any, number: int) -> Any:
    """Show the outcome of validating one of the user's own submissions."""
    own = get_object_or_404(Submission, pk=number, entrant__user=request.user)
    return render(request, "site/submission.html", {"version": own, "refresh": own.status in WAITING})


@never_cache
@login_required
def download(request: Any, number: int) -> Any:
    """Send the file of one of the user's own submissions."""
    upload = get_object_or_404(Upload, pk=number, submission__entrant__user=request.user)
    return _attachment(bytes(upload.content), upload.submission.file_name)


def template(_: Any, name: str) -> Any:
    """Send a template bot, as a Python file or a notebook."""
    write = uploads.notebook_template if name.endswith(uploads.NOTEBOOK) else uploads.template
    return _attachment(write(options.current().about).encode(), name)


def _attachment(content: bytes, name: str) -> Any:
    return FileResponse(
        io.BytesIO(content), as_attachment=True, filename=name, content_type="application/octet-stream"
    )


@require_POST
@login_required
def challenge(request: Any, number: int) -> Any:
    """Queue a match between the user and the entrant with this id."""
    try:
        return redirect("match", actions.challenge(request.user, get_object_or_404(Entrant, pk=number)).pk)
    except InputError as error:
        messages.error(request, str(error))
        return redirect("leaderboard")


@login_required
def organise(request: Any) -> Any:
    """Show the administrator's page, which opens or closes uploads and starts tournaments."""
    if not request.user.is_staff:
        raise PermissionDenied
    if (action := request.POST.get("action")) in ("open", "close"):
        League.objects.update(is_open=action == "open")
        return redirect("organise")
    try:
        if action == "start":
            return redirect("event", actions.start_event().pk)
    except InputError as error:
        messages.error(request, str(error))
        return redirect("organise")
    facts = {
        "is_open": League.objects.get().is_open,
        "entries": Entrant.objects.exclude(entry=None).count(),
        "waiting": [kind.objects.filter(status__in=WAITING).count() for kind in (Submission, Match)],
    }
    return render(request, "site/organise.html", facts)
