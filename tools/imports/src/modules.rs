// SPDX-License-Identifier: GPL-2.0

//! Reads a crate's tree of modules, with what each defines and mentions.

use crate::mentions::{Mention, Mentions, is_public, name};
use anyhow::{Context, Result, ensure};
use proc_macro2::TokenTree;
use std::{
    collections::BTreeMap,
    fs, iter,
    path::{Path, PathBuf},
};
use syn::{Attribute, Expr, Item, ItemMod, Lit, Meta, Token, punctuated::Punctuated, visit::Visit};

/// A module's index in [`Tree::modules`].
pub type Id = usize;
pub const ROOT: Id = 0;

pub struct Definition {
    pub name: String,
    pub is_public: bool,
    /// The module that it is, if it is one.
    pub module: Option<Id>,
}

#[derive(Default)]
pub struct Module {
    pub file: PathBuf,
    pub parent: Option<Id>,
    /// It exists only under `cfg(test)`.
    pub is_test: bool,
    pub definitions: Vec<Definition>,
    /// The words given to macros that stand for items. Any may be the name of one.
    pub macro_words: Vec<String>,
    pub mentions: Vec<Mention>,
}

#[derive(Default)]
pub struct Tree {
    pub modules: Vec<Module>,
    /// Where each `macro_rules!` is.
    pub macros: BTreeMap<String, Vec<Id>>,
}

impl Tree {
    pub fn load(root: &Path) -> Result<Self> {
        let mut tree = Self::default();
        tree.modules.push(Module::default());
        tree.read(ROOT, root, folder_of(root))?;
        Ok(tree)
    }

    /// A module and those that it lies in.
    pub fn ancestry(&self, id: Id) -> impl Iterator<Item = Id> {
        iter::successors(Some(id), |&id| self.modules[id].parent)
    }

    /// Fills a module from `file`. Its children are in `folder`.
    fn read(&mut self, id: Id, file: &Path, folder: &Path) -> Result<()> {
        let place = file.display();
        let source = fs::read_to_string(file).with_context(|| format!("reading {place}"))?;
        let real = file.canonicalize().ok();
        let is_same = |outer: Id| self.modules[outer].file.canonicalize().ok() == real;
        ensure!(!self.ancestry(id).any(is_same), "{place} contains itself");
        let parsed = syn::parse_file(&source)
            .map_err(|error| anyhow::anyhow!("{place}:{}: {error}", error.span().start().line))?;
        self.modules[id].file = file.into();
        self.fill(id, &parsed.items, folder, folder_of(file))
    }

    /// A `#[path]` among the `items` starts from `base`.
    fn fill(&mut self, id: Id, items: &[Item], folder: &Path, base: &Path) -> Result<()> {
        let mut mentions = Mentions::default();
        for item in items {
            let (ident, visibility) = match item {
                Item::Mod(child) => {
                    for path in given_paths(&child.attrs) {
                        self.add_child(id, child, folder, path.map(|path| base.join(path)))?;
                    }
                    continue;
                }
                Item::Const(it) => (&it.ident, &it.vis),
                Item::Enum(it) => (&it.ident, &it.vis),
                Item::Fn(it) => (&it.sig.ident, &it.vis),
                Item::Static(it) => (&it.ident, &it.vis),
                Item::Struct(it) => (&it.ident, &it.vis),
                Item::Trait(it) => (&it.ident, &it.vis),
                Item::Type(it) => (&it.ident, &it.vis),
                Item::Union(it) => (&it.ident, &it.vis),
                _ => {
                    if let Item::Macro(it) = item {
                        self.add_macro(id, it);
                    }
                    mentions.visit_item(item);
                    continue;
                }
            };
            mentions.visit_item(item);
            self.modules[id].definitions.push(Definition {
                name: name(ident),
                is_public: is_public(visibility),
                module: None,
            });
        }
        self.modules[id].mentions = mentions.0;
        Ok(())
    }

    fn add_macro(&mut self, id: Id, item: &syn::ItemMacro) {
        if let Some(ident) = &item.ident {
            return self.macros.entry(name(ident)).or_default().push(id);
        }
        for token in item.mac.tokens.clone() {
            if let TokenTree::Ident(word) = token {
                self.modules[id].macro_words.push(name(&word));
            }
        }
    }

    fn add_child(
        &mut self,
        parent: Id,
        item: &ItemMod,
        folder: &Path,
        given: Option<PathBuf>,
    ) -> Result<()> {
        let (id, name) = (self.modules.len(), name(&item.ident));
        let own = folder.join(&name);
        self.modules.push(Module {
            parent: Some(parent),
            is_test: self.modules[parent].is_test || item.attrs.iter().any(is_cfg_test),
            ..Module::default()
        });
        self.modules[parent].definitions.push(Definition {
            name,
            is_public: is_public(&item.vis),
            module: Some(id),
        });

        if let Some((_, items)) = &item.content {
            self.modules[id].file = self.modules[parent].file.clone();
            self.fill(id, items, &own, &own)
        } else if let Some(file) = given {
            self.read(id, &file, folder_of(&file))
        } else if own.join("mod.rs").exists() {
            self.read(id, &own.join("mod.rs"), &own)
        } else {
            self.read(id, &own.with_extension("rs"), &own)
        }
    }
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

fn is_cfg_test(attribute: &Attribute) -> bool {
    let condition = attribute.parse_args::<syn::Ident>();
    attribute.path().is_ident("cfg") && condition.is_ok_and(|it| it == "test")
}

/// The files that a module has under each configuration. `None` is the usual one.
fn given_paths(attributes: &[Attribute]) -> Vec<Option<String>> {
    if let Some(path) = attributes.iter().find_map(|it| path_in(&it.meta)) {
        return vec![Some(path)];
    }
    let conditional = attributes
        .iter()
        .filter(|it| it.path().is_ident("cfg_attr"));
    let lists = conditional
        .flat_map(|it| it.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated));
    let paths = lists.flatten().filter_map(|meta| path_in(&meta));
    paths.map(Some).chain([None]).collect()
}

fn path_in(meta: &Meta) -> Option<String> {
    let pair = meta.require_name_value().ok()?;
    match &pair.value {
        Expr::Lit(syn::ExprLit {
            lit: Lit::Str(path),
            ..
        }) if pair.path.is_ident("path") => Some(path.value()),
        _ => None,
    }
}
