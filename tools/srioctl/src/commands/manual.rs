// SPDX-License-Identifier: GPL-2.0

//! `man` and `completions`, both made from the definition of the command line.

use super::Context;
use anyhow::Result;
use clap_complete::Shell;
use clap_mangen::Man;

/// Appends each command below `parent` as a subsection.
fn describe_commands(parent: &clap::Command, page: &mut String) -> Result<()> {
    for command in parent.get_subcommands() {
        if command.has_subcommands() {
            describe_commands(command, page)?;
            continue;
        }
        // The page lists these once, at the top.
        let shared = |argument: &clap::Arg| argument.is_global_set() || argument.get_id() == "help";
        let own = command.clone().mut_args(|argument| {
            let hidden = shared(&argument);
            argument.hide(hidden)
        });
        let mut text = Vec::new();
        let man = Man::new(own);
        man.render_synopsis_section(&mut text)?;
        man.render_description_section(&mut text)?;
        man.render_options_section(&mut text)?;
        *page += &format!(".SS \"{}\"\n", command.get_bin_name().unwrap_or_default());
        for line in String::from_utf8(text)?.lines() {
            *page += if line.starts_with(".SH") { ".PP" } else { line };
            page.push('\n');
        }
    }
    Ok(())
}

pub fn man(cli: clap::Command, context: &mut Context) -> Result<()> {
    let mut cli = cli.disable_help_subcommand(true);
    cli.build();
    let man = Man::new(cli.clone()).section("8");
    let mut head = Vec::new();
    man.render_title(&mut head)?;
    man.render_name_section(&mut head)?;
    man.render_synopsis_section(&mut head)?;
    man.render_options_section(&mut head)?;
    let mut page = String::from_utf8(head)? + ".SH COMMANDS\n";
    describe_commands(&cli, &mut page)?;
    let notes = cli
        .get_after_help()
        .map(ToString::to_string)
        .unwrap_or_default();
    context.output.text(format_args!(
        "{page}.SH NOTES\n.nf\n{}\n.fi",
        notes.replace('-', "\\-")
    ))
}

pub fn completions(mut cli: clap::Command, shell: Shell, context: &mut Context) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut cli, "srioctl", &mut script);
    context.output.text(String::from_utf8(script)?)
}
