#![cfg_attr(fuzzing, no_main)]

cuda_params_fuzz::target!(cuda_params_fuzz::kernels::property, cuda_params_fuzz::kernels::set_up);
