"""The `rejoinder` command. Django's own commands, such as `changepassword`, work through it too."""

import io
import os
import sys

from rejoinder.starting import start_django

USAGE = """\
usage: rejoinder COMMAND [options]

Human evaluation of dialogue systems.

  serve      run the web server and, without Redis, the local workers
  worker     run jobs
  backup     write everything that is stored to one file
  restore    fill a new installation from such a file
  create     make and open a study from files of replies
  extend     add items to a study
  invite     print annotator links
  export     write a study's ratings, scores, remarks or annotators
  report     write a study's report
  analyze    write the same report from a ratings file, with no study
  plan       size and cost a study
  attach     add your own metrics' scores to a study
  token      print a token for the REST API
  score      compute automatic metrics for files of replies, or for a study
  train_usr  fine-tune the scorers of the USR metric on dialogues
  download   fetch, verify and register MultiWOZ
  train      fine-tune a GPT-2 on MultiWOZ
  generate   write an items file of models' replies
  tables     train, decode and score the thesis's Tables 1 and 2
  selfchat   have systems converse, and write the conversations as items
  steer      measure how well systems lead a conversation to a target
  extrinsic  compare training on a real corpus, a synthetic one, and both

`rejoinder COMMAND --help` explains each one."""


def main() -> None:
    if sys.argv[1:] in ([], ["-h"], ["--help"]):
        print(USAGE)
        return
    if sys.argv[1:] == ["--version"]:
        from importlib.metadata import version

        print(version("rejoinder"))
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Results are UTF-8 under any locale.
    # Not setdefault: the shell may be set up for another Django project.
    os.environ["DJANGO_SETTINGS_MODULE"] = "rejoinder.settings"
    start_django()
    from django.core.management import execute_from_command_line

    execute_from_command_line(["rejoinder", *sys.argv[1:]])
