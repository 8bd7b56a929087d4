"""The site's URLs."""

from django.contrib.auth import views as auth
from django.urls import path, re_path, reverse_lazy

from balance.site import forms
from balance.site.views import accounts, pages

_FORM = "site/form.html"
_sign_in = auth.LoginView.as_view(
    template_name=_FORM, form_class=forms.SignIn, extra_context={"title": "Sign in"}
)
_change_password = auth.PasswordChangeView.as_view(
    template_name=_FORM, success_url=reverse_lazy("entries"), extra_context={"title": "Change password"}
)
urlpatterns = [
    path("", pages.leaderboard, name="leaderboard"),
    path("style.css", pages.style, name="style"),
    path("entrants/<int:number>/", pages.entrant, name="entrant"),
    path("entrants/<int:number>/challenge/", accounts.challenge, name="challenge"),
    path("matches/", pages.matches, name="matches"),
    path("matches/<int:number>/", pages.match, name="match"),
    path("matches/<int:number>/replay.gif", pages.replay, name="replay"),
    path("events/", pages.event_list, name="events"),
    path("events/<int:number>/", pages.event, name="event"),
    path("entries/", accounts.entries, name="entries"),
    path("entries/<int:number>/", accounts.submission, name="submission"),
    path("entries/<int:number>/file/", accounts.download, name="download"),
    re_path(r"^template/(?P<name>bot\.(?:py|ipynb))$", accounts.template, name="template"),
    path("organise/", accounts.organise, name="organise"),
    path("signup/", accounts.sign_up, name="signup"),
    path("login/", _sign_in, name="login"),
    path("logout/", auth.LogoutView.as_view(), name="logout"),
    path("password/", _change_password, name="password"),
]
