// SPDX-License-Identifier: GPL-2.0

//! Follows a path through modules, re-exports and globs.
//!
//! A name may have several meanings, in different namespaces or under different `cfg`s. All count.

use crate::{
    mentions::{Mention, Role},
    modules::{Id, ROOT, Tree},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Meaning {
    Module(Id),
    /// Something that this module defines.
    ItemOf(Id),
    /// Something of another crate.
    Foreign,
}

/// What `mention` means in module `at`. A local name and another crate's name mean nothing.
pub fn resolve(tree: &Tree, at: Id, mention: &Mention) -> Vec<Meaning> {
    let open = Vec::new();
    let mut resolver = Resolver { tree, open };
    let meanings = resolver.path(at, &mention.path);
    match (&mention.role, mention.path.as_slice()) {
        (Role::MacroCall, [name]) if meanings.is_empty() => match resolver.macros(name) {
            // A module's own macro hides others of that name.
            all if all.contains(&Meaning::ItemOf(at)) => vec![Meaning::ItemOf(at)],
            all => all,
        },
        _ => meanings,
    }
}

struct Resolver<'a> {
    tree: &'a Tree,
    /// The look-ups under way, which globs and `use name;` lead back to.
    open: Vec<(Id, &'a str)>,
}

impl<'a> Resolver<'a> {
    fn path(&mut self, at: Id, path: &'a [String]) -> Vec<Meaning> {
        let Some((first, rest)) = path.split_first() else {
            return Vec::new();
        };
        let mut meanings = self.look_up(at, first, at);
        if !rest.is_empty() && meanings.iter().any(|it| matches!(it, Meaning::Module(_))) {
            // The others are functions of the same name.
            meanings.retain(|it| matches!(it, Meaning::Module(_)));
        }
        for name in rest {
            let step = |meaning| match meaning {
                Meaning::Module(module) => self.member(module, name, at),
                other => vec![other],
            };
            meanings = meanings.into_iter().flat_map(step).collect();
        }
        meanings
    }

    /// The path compiles, so a name that `module` does not show comes from a macro.
    fn member(&mut self, module: Id, name: &'a str, user: Id) -> Vec<Meaning> {
        let mut meanings = self.look_up(module, name, user);
        if meanings.is_empty() {
            meanings = self.macros(name);
        }
        if meanings.is_empty() {
            meanings.push(Meaning::ItemOf(module));
        }
        meanings
    }

    fn macros(&self, name: &str) -> Vec<Meaning> {
        let places = self.tree.macros.get(name).into_iter().flatten();
        places.copied().map(Meaning::ItemOf).collect()
    }

    /// What `name` means in module `at`, as far as module `user` can see.
    fn look_up(&mut self, at: Id, name: &'a str, user: Id) -> Vec<Meaning> {
        let module = &self.tree.modules[at];
        match name {
            "crate" => return vec![Meaning::Module(ROOT)],
            "self" => return vec![Meaning::Module(at)],
            "super" => return module.parent.map(Meaning::Module).into_iter().collect(),
            _ if self.open.contains(&(at, name)) => return Vec::new(),
            _ => self.open.push((at, name)),
        }
        let is_inside = self.tree.ancestry(user).any(|outer| outer == at);
        let uses = |wanted: Option<&'a str>| {
            module.mentions.iter().filter(move |mention| {
                matches!(&mention.role, Role::Use { name, is_public }
                    if name.as_deref() == wanted && (*is_public || is_inside))
            })
        };

        let mut meanings: Vec<_> = (module.definitions.iter())
            .filter(|it| it.name == name && (it.is_public || is_inside))
            .map(|it| it.module.map_or(Meaning::ItemOf(at), Meaning::Module))
            .collect();
        for import in uses(Some(name)) {
            let mut found = self.path(at, &import.path);
            if found.is_empty() {
                found = self.macros(&import.path.join("::"));
            }
            meanings.extend(found.is_empty().then_some(Meaning::Foreign));
            meanings.extend(found);
        }
        if meanings.is_empty() {
            for glob in uses(None) {
                for source in self.path(at, &glob.path) {
                    if let Meaning::Module(source) = source {
                        meanings.extend(self.look_up(source, name, at));
                    }
                }
            }
        }
        // Keywords, primitive types and crates are among a macro's words too.
        let is_item = name.starts_with(char::is_uppercase) && at != user;
        if meanings.is_empty() && is_item && module.macro_words.iter().any(|word| word == name) {
            meanings.push(Meaning::ItemOf(at));
        }
        self.open.pop();
        meanings
    }
}
